// Tells through a descriptor that a signal has come.
//
// A signalfd does that too. But whoever polls one is woken by every signal in the process, and an
// eager reader gets one at each sample. So a thread waits instead, and keeps the one that it gets.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

/** Start with a zeroed one, and set `signals`. They must be blocked, and have SIGUSR1 among them.
 */
struct signal_waiter {
    sigset_t signals;

    // Private.
    bool is_armed;
    int fd;
    pthread_t thread;
    siginfo_t kept;
};

/** Returns the descriptor, or -1 if it can't be armed. */
int signal_waiter_arm(struct signal_waiter *waiter);
/** Returns whether it had kept a signal. That came before any that is pending now. */
bool signal_waiter_disarm(struct signal_waiter *waiter, struct signalfd_siginfo *ret);
