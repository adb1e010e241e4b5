// The detached process that records a program which has libsps, and the calls that it takes.
// libsps/helper_protocol.h has what they say to each other.
#pragma once

#include "base/clock.h"
#include "base/cursor.h"
#include "libsps/helper_protocol.h"
#include "session/interrupt.h"

/** How long to wait between steps while a caller waits for one. */
#define HELPER_HURRIED_WAIT NS_PER_MS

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
    /** Readable once the owner has ended; -1 on a kernel that has no such thing. */
    int owner_fd;

    // Private.
    int listener;
    /** Those that have not said what they want yet. */
    VECTOR(struct call) silent_calls;
};

/** Makes this process a helper, and greets `owner`. Call helper_deinit() after a failure too. */
bool helper_init(struct helper *helper, pid_t owner);
void helper_deinit(struct helper *helper);

bool helper_owner_has_ended(const struct helper *helper);
/** For the time with no session. Returns false at the owner's end, or at a signal to end. */
bool helper_await_call(struct helper *helper, struct call *ret);
void helper_watch_calls(const struct helper *helper, struct wakeups *wakeups);
/** Returns false if no request waits. */
bool helper_take_call(struct helper *helper, struct call *ret);

// These end the call.
void call_answer(struct call *call, int number, uint64_t value, struct span bytes);
/** Takes over `error`, which may be NULL. */
void call_finish(struct call *call, struct error *error);
