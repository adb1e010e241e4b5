#include "session/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "session/launch.h"
#include "source/system/procfs.h"

/** `timeout` and a terminal that closes each send two signals for one end. */
#define ECHO_TIME (100 * NS_PER_MS)
/** Most names take less, and are worth that even to a user in a hurry. */
#define SHORT_WAIT (300 * NS_PER_MS)
#define NOTICEABLE_WAIT NS_PER_SECOND

struct error *interrupts_init(struct interrupts *interrupts, bool launches)
{
    *interrupts = (struct interrupts){ .began_ignoring_sigint = signal_is_ignored(SIGINT) };
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    sigemptyset(&interrupts->endings);
    // nohup is obeyed. But a script's `sps &` ignores SIGINT, and `kill -INT` must still work.
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (!signal_is_ignored(numbers[i]) || numbers[i] == SIGINT)
            sigaddset(&interrupts->endings, numbers[i]);
    sigset_t set = interrupts->endings;
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    if (launches)
        relay_add_signals(&set);
    sigprocmask(SIG_BLOCK, &set, NULL);
    interrupts->waiter.signals = set;
    interrupts->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return interrupts->fd < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

void interrupts_deinit(struct interrupts *interrupts)
{
    signal_waiter_disarm(&interrupts->waiter, &(struct signalfd_siginfo){ 0 });
    relay_deinit(&interrupts->relay);
    fd_guard(&interrupts->fd);
}

int interrupts_watch(struct interrupts *interrupts)
{
    int fd = signal_waiter_arm(&interrupts->waiter);
    return fd < 0 ? interrupts->fd : fd;
}

static bool is_user_signal(const struct signalfd_siginfo *signal)
{
    return signal->ssi_signo == SIGUSR1 || signal->ssi_signo == SIGUSR2;
}

static bool is_ending(const struct interrupts *interrupts, const struct signalfd_siginfo *signal)
{
    return sigismember(&interrupts->endings, (int)signal->ssi_signo) == 1;
}

/** Returns false if none has come. */
static bool read_and_relay(struct interrupts *interrupts, struct signalfd_siginfo *ret)
{
    if (!signal_waiter_disarm(&interrupts->waiter, ret) &&
        read(interrupts->fd, ret, sizeof *ret) != sizeof *ret)
        return false;
    interrupts->has_had_ending |= is_ending(interrupts, ret);
    if (!is_user_signal(ret) || interrupts->passes_user_signals)
        relay_take(&interrupts->relay, ret);
    return true;
}

/** After a script's `sps record -- ./app &`, SIGINT is lost on a program with no handler. */
static bool is_lost_on_program(const struct interrupts *interrupts, uint32_t number)
{
    if (number != SIGINT || !interrupts->began_ignoring_sigint)
        return false;
    SCOPED(free_guard) char *status = procfs_text(interrupts->relay.program, "status");
    return procfs_field(status, "SigIgn", 16, 0) >> (SIGINT - 1) & 1;
}

enum interrupt interrupts_take(struct interrupts *interrupts)
{
    struct signalfd_siginfo signal;
    if (!read_and_relay(interrupts, &signal))
        return INTERRUPT_NONE;
    if (is_user_signal(&signal) && !interrupts->passes_user_signals)
        return signal.ssi_signo == SIGUSR1 ? INTERRUPT_TOGGLE : INTERRUPT_DUMP;
    bool is_ours = !interrupts->relay.program || is_lost_on_program(interrupts, signal.ssi_signo);
    return is_ours && is_ending(interrupts, &signal) ? INTERRUPT_END : INTERRUPT_NONE;
}

bool interrupts_ask_to_end(struct interrupts *interrupts)
{
    struct signalfd_siginfo signal;
    while (read_and_relay(interrupts, &signal))
        continue;
    return interrupts->has_had_ending;
}

bool interrupts_await_names(struct interrupts *interrupts, struct session *session, bool quiet)
{
    struct signalfd_siginfo signal;
    // The one that ended the program is no call to hurry.
    if (interrupts->relay.program)
        interrupts_ask_to_end(interrupts);
    uint64_t began = clock_now();
    bool is_asked = false;
    for (uint64_t waited = 0; !session_await_names(session); waited = clock_now() - began) {
        if (read_and_relay(interrupts, &signal) && is_ending(interrupts, &signal))
            is_asked |=
                waited > ECHO_TIME || (signal.ssi_signo == SIGINT && signal.ssi_code == SI_KERNEL);
        if (is_asked && waited > SHORT_WAIT) {
            profile_note(session_profile(session), NOTE_RECORDING, 0,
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

int interrupts_await_program(struct interrupts *interrupts, struct session *session, bool quiet)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SCOPED(fd_guard) int child_signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    int status;
    while (!session_child_status(session, &status)) {
        struct pollfd watched[] = { { child_signals, POLLIN, 0 },
                                    { interrupts_watch(interrupts), POLLIN, 0 } };
        if (poll(watched, ARRAY_SIZE(watched), NOTICEABLE_WAIT / NS_PER_MS) == 0 && !quiet) {
            fprintf(stderr, "sps: the recording is over; waiting for process %d to end\n",
                    interrupts->relay.program);
            quiet = true;
        }
        struct signalfd_siginfo signal;
        if (read(child_signals, &signal, sizeof signal) < 0 && watched[1].revents)
            read_and_relay(interrupts, &signal);
    }
    relay_deinit(&interrupts->relay);
    return status;
}
