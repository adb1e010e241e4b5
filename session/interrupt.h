// The signals that steer and end a recording, and those that are meant for a launched program.
#pragma once

#include "session/session.h"
#include "session/signal_waiter.h"

struct interrupts {
    /** A signalfd. Start with -1. */
    int fd;
    /** For the options of a session that launches. */
    struct relay relay;
    /** Set it to have SIGUSR1 and SIGUSR2 steer nothing, and go to a launched program. */
    bool passes_user_signals;
    /** One has ended the wait for names. Their thread is busy, so leave by program_leave_now(). */
    bool is_hurried;

    // Private.
    struct signal_waiter waiter;
    sigset_t endings;
    bool began_ignoring_sigint;
    bool has_had_ending;
};

/** From now on the signals don't end sps. With `launches`, that is all that can be relayed. */
MUST_CHECK struct error *interrupts_init(struct interrupts *interrupts, bool launches);
void interrupts_deinit(struct interrupts *interrupts);

/** Returns a descriptor that is readable once a signal has come. It lasts until one is taken. */
int interrupts_watch(struct interrupts *interrupts);

enum interrupt {
    INTERRUPT_NONE,
    INTERRUPT_END,    // never for a signal that a launched program is to deal with
    INTERRUPT_TOGGLE, // SIGUSR1
    INTERRUPT_DUMP,   // SIGUSR2
};

/** Takes one signal, and sees that a launched program gets it once. */
enum interrupt interrupts_take(struct interrupts *interrupts);

/** Takes all signals that have come. Returns whether any so far was a call to end. */
bool interrupts_ask_to_end(struct interrupts *interrupts);

/**
 * Waits until the session has all names. If a signal comes first, it notes in the profile that some
 * are missing, and returns false.
 */
bool interrupts_await_names(struct interrupts *interrupts, struct session *session, bool quiet);
/** Relays signals until the launched program has ended. Returns its status as from waitpid(). */
int interrupts_await_program(struct interrupts *interrupts, struct session *session, bool quiet);
