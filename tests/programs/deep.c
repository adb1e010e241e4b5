// Usage: deep FRAMES. Each frame takes about 1 KiB; time is spent on the way down too.
#include "burn.h"
#include <stdlib.h>

volatile long turns = TURNS;

KEEP void descend(int left)
{
    volatile char pad[1000];
    pad[0] = 1;
    if (left % 40 == 0)
        spin(turns / 100);
    if (left)
        descend(left - 1);
    else
        burn(turns);
    pad[1] = pad[0];
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 50);
    NO_TAIL_CALL();
    return 0;
}
