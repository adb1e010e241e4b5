// Usage: altstack [brief]. A signal handler on an alternate stack takes the time: in one long run,
// or in a brief one every few milliseconds.
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "burn.h"

static volatile long turns = TURNS;

KEEP void on_signal(int number)
{
    (void)number;
    burn(turns);
    NO_TAIL_CALL();
}

KEEP void interrupted(int is_brief)
{
    if (is_brief) {
        turns = TURNS / 320;
        const struct timeval interval = { 0, 3460 }; // no whole number of sampling periods
        setitimer(ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL);
        spin(TURNS);
    } else {
        raise(SIGALRM);
    }
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    (void)argv;
    static char stack[1 << 16];
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
    sigaction(SIGALRM, &action, NULL);
    interrupted(argc > 1);
    NO_TAIL_CALL();
    return 0;
}
