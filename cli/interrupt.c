#include "cli/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "record/launch.h"

/** kill() doesn't tell whether it went to the whole group. If so, the program may end by itself. */
#define GRACE_MS 500
/** `timeout` and a terminal that closes each send two signals for one end. */
#define ECHO_TIME (100 * NS_PER_MS)
/** Most names take less, and are worth that even to a user in a hurry. */
#define SHORT_WAIT (300 * NS_PER_MS)
#define NOTICEABLE_WAIT NS_PER_SECOND

struct error *interrupts_init(struct interrupts *interrupts)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        // nohup is obeyed. But a script's `sps &` ignores SIGINT, and `kill -INT` must still work.
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (action.sa_handler != SIG_IGN || numbers[i] == SIGINT)
            sigaddset(&set, numbers[i]);
    }
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    *interrupts = (struct interrupts){ .fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK) };
    return interrupts->fd < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

enum interrupt interrupts_take(struct interrupts *interrupts)
{
    struct signalfd_siginfo signal;
    if (read(interrupts->fd, &signal, sizeof signal) != sizeof signal)
        return INTERRUPT_NONE;
    if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGUSR2)
        return signal.ssi_signo == SIGUSR1 ? INTERRUPT_TOGGLE : INTERRUPT_DUMP;
    interrupts->last = signal;
    return INTERRUPT_END;
}

bool interrupts_await_names(struct interrupts *interrupts, bool (*await)(void *context),
                            void *context, struct profile *profile, bool quiet)
{
    uint64_t began = clock_now();
    bool is_asked = false;
    for (uint64_t waited = 0; !await(context); waited = clock_now() - began) {
        const struct signalfd_siginfo *last = &interrupts->last;
        if (interrupts_take(interrupts) == INTERRUPT_END)
            is_asked |=
                waited > ECHO_TIME || (last->ssi_signo == SIGINT && last->ssi_code == SI_KERNEL);
        if (is_asked && waited > SHORT_WAIT) {
            profile_note(profile, NOTE_RECORDING, 0,
                         "some names are missing: sps was told to end while it read them",
                         "Add them with: sps symbolize FILE");
            interrupts->is_hurried = true;
            return false;
        }
        if (!quiet && waited > NOTICEABLE_WAIT) {
            fputs("sps: reading names; Ctrl-C writes the profile without the rest\n", stderr);
            quiet = true;
        }
    }
    return true;
}

static void pass_on(const struct signalfd_siginfo *signal, pid_t child)
{
    // A terminal signals its foreground group; but of a hang-up, only the session's leader.
    bool is_own_hangup = signal->ssi_signo == SIGHUP && getsid(0) == getpid();
    bool has_it = signal->ssi_code == SI_KERNEL && getpgid(child) == getpgrp() && !is_own_hangup;
    if (signal->ssi_signo && !has_it)
        kill(child, (int)signal->ssi_signo);
}

/** Returns false if `milliseconds` pass, or a signal comes, before the program ends. */
static bool await_exit(const struct interrupts *interrupts, const struct awaited *program,
                       int milliseconds, int *status_ret)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SCOPED(fd_guard) int child_signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    struct pollfd watched[] = { { child_signals, POLLIN, 0 }, { interrupts->fd, POLLIN, 0 } };
    while (!program->has_ended(program->context, status_ret)) {
        struct signalfd_siginfo unused;
        if (poll(watched, ARRAY_SIZE(watched), milliseconds) == 0 || watched[1].revents ||
            read(child_signals, &unused, sizeof unused) < 0)
            return program->has_ended(program->context, status_ret);
    }
    return true;
}

int interrupts_await(struct interrupts *interrupts, const struct awaited *program, bool quiet)
{
    pid_t child = program->pid;
    int status;
    if (await_exit(interrupts, program, GRACE_MS, &status))
        return status;
    pass_on(&interrupts->last, child);
    if (await_exit(interrupts, program, GRACE_MS, &status))
        return status;
    if (interrupts->is_hurried)
        return STATUS_KILLED_BY + (int)interrupts->last.ssi_signo;
    if (!quiet)
        fprintf(stderr, "sps: the recording is over; waiting for process %d to end\n", child);
    while (interrupts_take(interrupts) != INTERRUPT_END)
        if (await_exit(interrupts, program, -1, &status))
            return status;
    pass_on(&interrupts->last, child);
    if (await_exit(interrupts, program, GRACE_MS, &status))
        return status;
    return STATUS_KILLED_BY + (int)interrupts->last.ssi_signo;
}

static bool has_ended(void *session, int *status_ret)
{
    return session_child_status(session, status_ret);
}

int interrupts_await_program(struct interrupts *interrupts, struct session *session, bool quiet)
{
    return interrupts_await(interrupts,
                            &(struct awaited){ session_child(session), has_ended, session }, quiet);
}
