// Spends its time on sending itself signals, and on returning from their handler.
#include <signal.h>
#include <stddef.h>

#include "burn.h"

KEEP void on_signal(int number)
{
    (void)number;
    NO_TAIL_CALL();
}

KEEP void pester(void)
{
    for (long i = 0; i < TURNS / 1000; i++)
        raise(SIGUSR1);
    NO_TAIL_CALL();
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
    pester();
    return 0;
}
