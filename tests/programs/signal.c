// Time is spent in a signal handler; the stack goes on through the signal frame.
#include "burn.h"
#include <signal.h>

volatile long turns = TURNS;

KEEP void on_signal(int number)
{
    (void)number;
    burn(turns);
    NO_TAIL_CALL();
}
KEEP void interrupted(void)
{
    raise(SIGUSR1);
    NO_TAIL_CALL();
}
int main(void)
{
    signal(SIGUSR1, on_signal);
    interrupted();
    NO_TAIL_CALL();
    return 0;
}
