// Passes a signal that sps got on to the launched program, unless its sender reached that too.
#pragma once

#include <sys/signalfd.h>

#include "session/witness.h"

/** A zeroed one has not been started. */
struct relay {
    pid_t program;

    // Private.
    /** One stands in for a program in our process group, and one for a program that has left it. */
    pid_t inner_witness;
    pid_t outer_witness;
    struct relayed {
        /** How many sps got that the witness has not seen; -1 if the witness is ahead. */
        int lead;
        struct witness_message question;
    } by_number[NSIG];
};

/** Adds the signals to block, and to hand to relay_take(). */
void relay_add_signals(sigset_t *set);

/** Call it while the program is held. For `command`, see witness_start(). */
MUST_CHECK struct error *relay_start(struct relay *relay, pid_t program, char *const *command);
/** Its children's CPU time counts as reaped from here on. */
void relay_deinit(struct relay *relay);

void relay_take(struct relay *relay, const struct signalfd_siginfo *signal);
