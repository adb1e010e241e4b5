// The loop that drives every recording, from its sources to its outputs.
#pragma once

#include "session/output.h"

struct loop {
    struct session *session;
    /** Each operation goes through them in this order. */
    struct session_outputs outputs;
    /** NULL if an output deals with signals, and none needs names. */
    struct interrupts *interrupts;
    /** Say nothing of a long wait for names. */
    bool quiet;
};

/**
 * Runs until the session's last run is over, a signal or an output ends it, or something fails. In
 * each case it then stops the session and finishes the outputs, so what was recorded is kept.
 */
MUST_CHECK struct error *loop_run(const struct loop *loop);
/** Likewise, with one output. */
MUST_CHECK struct error *loop_run_into(struct session_output *output, struct session *session,
                                       struct interrupts *interrupts);
