// `sps --libsps-helper`: the detached process that records a program which has libsps.
// libsps/helper_protocol.h has what they say to each other.
#pragma once

#include "base/cursor.h"
#include "libsps/helper_protocol.h"
#include "session/interrupt.h"

struct call {
    int fd;
    /** Of the caller, as the kernel vouches. */
    pid_t pid;
    struct helper_request request;
    /** NULL, or a line for the user that call_finish() sends, with an error or without. */
    const char *warning;
};

struct helper {
    /** The process that started it. */
    pid_t owner;
    struct interrupts interrupts;

    // Private.
    int listener;
    /** Readable once the owner has ended; -1 on a kernel that has no such thing. */
    int owner_fd;
    /** Those that have not said what they want yet. */
    VECTOR(struct call) silent_calls;
};

/** `arguments` are those after the option. Returns the exit status. */
int helper_main(char **arguments);

// The two modes. Each returns when it is time to end.
void serve_self(struct helper *helper);
void serve_flight(struct helper *helper);

/** Waits for a call, a signal or the session, which may be NULL; only briefly if it `hurries`. */
void helper_wait(struct helper *helper, const struct session *session, bool hurries);
bool helper_owner_has_ended(struct helper *helper);
/** Returns false if no request waits. */
bool helper_take_call(struct helper *helper, struct call *ret);

// These end the call.
void call_answer(struct call *call, int number, uint64_t value, struct span bytes);
/** Takes over `error`, which may be NULL. */
void call_finish(struct call *call, struct error *error);
