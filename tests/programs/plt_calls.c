// Calls a library function that does next to nothing, so that the way there gets the samples.
#include <stdlib.h>

#include "burn.h"

#ifndef CALLS
#define CALLS (TURNS / 2)
#endif

KEEP void call_library(void)
{
    for (long i = 0; i < CALLS; i++)
        __asm__ volatile("" ::"r"(labs(i)));
}

int main(void)
{
    call_library();
    NO_TAIL_CALL();
    return 0;
}
