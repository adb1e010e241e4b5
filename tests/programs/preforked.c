// A server whose idle parent has a worker, a zombie and, with an argument, a protected child. At
// SIGUSR1, the worker makes five samples. It prints its pid at the start, and "done" after those.
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"

__attribute__((noinline)) void serve(void)
{
    make_samples(5);
}

static void work(void)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (int number; sigwait(&go, &number) == 0;) {
        serve();
        dprintf(STDOUT_FILENO, "done\n");
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    if (fork() == 0)
        return 0;
    waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
    if (argc > 1) {
        prctl(PR_SET_DUMPABLE, 0);
        if (fork() == 0)
            pause();
        prctl(PR_SET_DUMPABLE, 1);
    }
    if (fork() == 0) {
        if (fork() == 0) // the worker is a grandchild
            work();
        pause();
    }
    pause();
}
