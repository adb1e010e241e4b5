// Calls a library function that does next to nothing, so that its PLT stub gets samples.
#include <stdlib.h>

#include "burn.h"

KEEP void call_library(void)
{
    for (long i = 0; i < TURNS / 2; i++)
        __asm__ volatile("" ::"r"(labs(i)));
}

int main(void)
{
    call_library();
    NO_TAIL_CALL();
    return 0;
}
