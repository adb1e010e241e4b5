// The output that divides a recording into periods, each a profile of its own.
#pragma once

#include "session/output.h"
#include "session/outputs/flight.h"

struct rotation_options {
    uint64_t period_ns;
    /** NULL, or the stem of the files PATH.1, PATH.2 and so on. */
    const char *path;
    bool quiet;
    /** NULL, or an output that takes each period afterwards. */
    struct session_output *next;
    /** Unless it is zero, the oldest files are removed beyond this. */
    struct keep retain;
};

MUST_CHECK struct error *rotation_output_create(struct rotation_options options,
                                                struct session_output **ret);
