// Records a live program, and keeps on a tape all that the recorder learned. See tape.h.
#pragma once

#include "source/live/options.h"
#include "tests/programs/faults.h"
#include "tests/replay/tape.h"

/** For a program that makes its own samples, as with -DBY_FAULTS. */
#define CAPTURE_FAULTS ((struct live_options){ .event = "page-faults", .period = FAULTS_A_SAMPLE })

/**
 * Runs `command`, a program and its arguments in the shell's syntax, which must succeed and write
 * no errors. `options` need no target and no rate; with `switches`, wall time is recorded.
 * `live_ret` gets the profile of that run, and may be NULL.
 */
struct tape *capture(struct live_options options, const char *command,
                     const struct profile **live_ret);
