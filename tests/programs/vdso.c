// Time is spent in the vDSO and in a PLT stub.
#include "burn.h"
#include <time.h>

KEEP void ask_time(void)
{
    struct timespec t;
    for (long i = 0; i < TURNS / 25; i++)
        clock_gettime(CLOCK_MONOTONIC, &t);
}
int main(void)
{
    ask_time();
    NO_TAIL_CALL();
    return 0;
}
