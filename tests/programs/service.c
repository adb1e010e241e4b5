// For each SIGUSR1, a new worker sets its title, makes as many samples as the argument says, and
// stays.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "faults.h"

__attribute__((noinline)) static void serve(long samples)
{
    make_samples(samples);
}

static void set_title(char **argv, const char *title)
{
    size_t room = (size_t)(strchr(argv[1], '\0') - argv[0]);
    strncpy(argv[0], title, room);
}

int main(int argc, char **argv)
{
    long samples = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    dprintf(STDOUT_FILENO, "up\n");
    do
        sigwaitinfo(&signals, NULL);
    while (fork());
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_title(argv, "a: worker");
    serve(samples);
    dprintf(STDOUT_FILENO, "done\n");
    for (;;)
        pause();
}
