// Puts what symbols/ found into a profile.
#pragma once

#include "profile/profile.h"
#include "symbols/symbolizer.h"

/** Leaves the frame as it is if `count` is 0. */
void name_frame(struct profile *profile, frame_id frame, const struct source_place *places,
                size_t count);

/** Turns `problem` into a note about `module`, and destroys it. Accepts NULL. */
void note_problem(struct profile *profile, enum note_topic topic, module_id module,
                  struct error *problem);
