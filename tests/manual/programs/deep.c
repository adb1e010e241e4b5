// The manual's deep stack: it works under as many frames as its argument says.
#include <stdlib.h>

static volatile long sum;

__attribute__((noinline)) static void descend(long left)
{
    if (left)
        descend(left - 1);
    else
        for (long i = 0; i < 600000000; i++)
            sum += i;
    sum++;
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    return 0;
}
