// Plays a tape through the real recorder, with no live process. See tape.h.
#pragma once

#include "tests/replay/tape.h"

/** The profile has all of its names, and lasts until the test ends. A tape can be played again. */
const struct profile *replay(struct tape *tape);
/** Also saves it as sps.data, for tests/support/outputs.h. */
const struct profile *replay_to_file(struct tape *tape);

/** For code other than the recorder: the tape's first batch answers it until the test ends. */
void replay_system(struct tape *tape);
