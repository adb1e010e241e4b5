// Has one function make as many thousand faults as the argument says, and another use the CPU.
#include <stdlib.h>

#include "faults.h"

__attribute__((noinline)) static void warm_up(void)
{
    make_samples(0);
}

__attribute__((noinline)) static void fault(long thousands)
{
    make_samples(thousands);
}

__attribute__((noinline)) static void compute(void)
{
    for (volatile long i = 0; i < 30000000; i++)
        continue;
}

int main(int argc, char **argv)
{
    warm_up();
    fault(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    compute();
    return 0;
}
