// The output of --keep-last: the newest part of a recording, on each SIGUSR2 and at the end.
#pragma once

#include "session/output.h"
#include "session/outputs/flight.h"

/** Writes PATH.1, PATH.2 and so on, and at the end PATH. */
MUST_CHECK struct error *window_output_create(const char *path, bool quiet, struct keep keep,
                                              struct session_output **ret);
