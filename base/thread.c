#include "base/thread.h"

#include <signal.h>

struct error *thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *ret)
{
    sigset_t blocked;
    sigset_t saved;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    int number = pthread_create(ret, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (number)
        return error_advise(error_os(number, "cannot start the thread %s", name),
                            "Check the limit on processes: ulimit -u");
    pthread_setname_np(*ret, name);
    return NULL;
}
