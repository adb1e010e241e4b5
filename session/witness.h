// An idle child that tells sps of each signal that it gets. A signal does not say who else got it,
// but one that reached a witness was not sent to sps alone.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/** Carries the messages both ways. It is read after the lower signals that came before it. */
#define WITNESS_SIGNAL (SIGRTMAX - 1)

/** sps asks about a signal, and gets its question back once no more of that sending can come. */
struct witness_message {
    uint8_t number;
    /** Set in place of an answer, whenever the witness has got that signal. */
    bool is_sighting;
    /** Of two questions about one signal, only the later is answered. */
    uint16_t serial;
    /** Who sent the signal, or 0. */
    pid_t sender;
};

/** `command` must be the end of this process's own arguments. */
MUST_CHECK struct error *witness_start(char *const *command, pid_t *ret);
/** Ends and reaps it, unless it is 0. */
void witness_end(pid_t witness);

/** Returns false if no answer will come. */
bool witness_ask(pid_t witness, struct witness_message question);
/** `value` is that of a WITNESS_SIGNAL. */
struct witness_message witness_message_in(uint64_t value);
