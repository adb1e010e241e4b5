#include "session/relay.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/cleanup.h"

void relay_add_signals(sigset_t *set)
{
    // Not those of job control, nor those that the kernel sends for what sps itself has done.
    static const int numbers[] = { SIGHUP,    SIGINT,  SIGQUIT,  SIGABRT,   SIGUSR1,
                                   SIGUSR2,   SIGALRM, SIGTERM,  SIGSTKFLT, SIGURG,
                                   SIGVTALRM, SIGPROF, SIGWINCH, SIGIO,     SIGPWR };
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        sigaddset(set, numbers[i]);
    for (int number = SIGRTMIN; number <= WITNESS_SIGNAL; number++)
        sigaddset(set, number);
}

struct error *relay_start(struct relay *relay, pid_t program, char *const *command)
{
    relay->program = program;
    struct error *error;
    if ((error = witness_start(command, &relay->inner_witness)) ||
        (error = witness_start(command, &relay->outer_witness)))
        return error;
    return setpgid(relay->outer_witness, 0) ? error_os(errno, "cannot make a process group") : NULL;
}

void relay_deinit(struct relay *relay)
{
    witness_end(relay->inner_witness);
    witness_end(relay->outer_witness);
    *relay = (struct relay){ 0 };
}

static pid_t stand_in(const struct relay *relay)
{
    return getpgid(relay->program) == getpgrp() ? relay->inner_witness : relay->outer_witness;
}

static bool is_child(pid_t pid)
{
    return waitid(P_PID, (id_t)pid, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/** What the witness has not matched by the time of its answer, it never will. */
static void settle_one(const struct relay *relay, struct relayed *relayed)
{
    // Once the program has been reaped, its id may be another's.
    if (relayed->lead > 0 && is_child(relay->program))
        kill(relay->program, relayed->question.number);
    relayed->lead = MAX(relayed->lead - 1, 0);
}

static void ask(const struct relay *relay, struct relayed *relayed)
{
    relayed->question.serial++;
    while (relayed->lead && !witness_ask(stand_in(relay), relayed->question))
        settle_one(relay, relayed);
}

static void hear(struct relay *relay, struct witness_message message, pid_t witness)
{
    struct relayed *relayed = &relay->by_number[message.number];
    if (message.is_sighting && witness == stand_in(relay)) {
        // One sighting does for several: timeout(1) signals sps, and then the group.
        relayed->lead = relayed->lead > 0 ? 0 : -1;
        relayed->question.number = message.number;
        relayed->question.sender = 0;
        ask(relay, relayed);
    } else if (!message.is_sighting && message.serial == relayed->question.serial) {
        settle_one(relay, relayed);
        ask(relay, relayed);
    }
}

void relay_take(struct relay *relay, const struct signalfd_siginfo *signal)
{
    if (!relay->program)
        return;
    int number = (int)signal->ssi_signo;
    pid_t sender = (pid_t)signal->ssi_pid;
    if (number == WITNESS_SIGNAL) {
        if (sender == relay->inner_witness || sender == relay->outer_witness)
            hear(relay, witness_message_in(signal->ssi_ptr), sender);
        return;
    }
    struct relayed *relayed = &relay->by_number[number];
    relayed->question.number = (uint8_t)number;
    relayed->question.sender = sender;
    if (++relayed->lead == 1)
        ask(relay, relayed);
}
