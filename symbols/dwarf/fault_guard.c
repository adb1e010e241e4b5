#include "symbols/dwarf/fault_guard.h"

#include <setjmp.h>
#include <signal.h>

#include "base/thread.h"

static struct caught_signal {
    int number;
    struct sigaction previous;
} caught[] = { { .number = SIGSEGV }, { .number = SIGFPE } };

static _Thread_local sigjmp_buf *volatile escape;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool was_sent = info->si_code <= 0;
    if (escape && !was_sent)
        siglongjmp(*escape, 1);
    // A fault happens again on return, and then meets the earlier handler.
    for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
        if (caught[i].number == number)
            sigaction(number, &caught[i].previous, NULL);
    if (was_sent)
        raise(number);
}

/** Each time, since another part of the program may have put in its own handlers meanwhile. */
static void catch_faults(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    LOCK_SCOPE(&lock);
    struct sigaction ours = { .sa_sigaction = on_fault,
                              .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK };
    for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
        struct sigaction found;
        if (sigaction(caught[i].number, &ours, &found) == 0 && found.sa_sigaction != on_fault)
            caught[i].previous = found;
    }
}

bool run_guarded(void (*work)(void *), void *argument)
{
    catch_faults();
    sigjmp_buf here;
    if (sigsetjmp(here, false)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    work(argument);
    escape = NULL;
    return true;
}
