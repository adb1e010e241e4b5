// The signals that steer and end a recording, and what becomes of a launched program afterwards.
#pragma once

#include <sys/signalfd.h>

#include "record/session.h"

struct interrupts {
    /** Readable when a signal has come. */
    int fd;
    /** The last one that asked for the end; zeroed if none did. */
    struct signalfd_siginfo last;
    /** One has ended the wait for names. Their thread is busy, so leave by program_leave_now(). */
    bool is_hurried;
};

/** From now on these signals don't end sps. */
MUST_CHECK struct error *interrupts_init(struct interrupts *interrupts);

enum interrupt {
    INTERRUPT_NONE,
    INTERRUPT_END,
    INTERRUPT_TOGGLE, // SIGUSR1
    INTERRUPT_DUMP,   // SIGUSR2
};

enum interrupt interrupts_take(struct interrupts *interrupts);

/**
 * Calls `await`, which waits a moment, until it tells that all names are there. If a signal comes
 * first, it notes in the profile that some are missing, and returns false.
 */
bool interrupts_await_names(struct interrupts *interrupts, bool (*await)(void *context),
                            void *context, struct profile *profile, bool quiet);

/** A launched program. */
struct awaited {
    pid_t pid;
    /** If it has, `status_ret` is its status as a shell gives it. */
    bool (*has_ended)(void *context, int *status_ret);
    void *context;
};

/**
 * Sees that the launched program gets the signal that ended the recording, if one did, and waits
 * for it until it ends or another signal comes. Returns the status to exit with.
 */
int interrupts_await(struct interrupts *interrupts, const struct awaited *program, bool quiet);
int interrupts_await_program(struct interrupts *interrupts, struct session *session, bool quiet);
