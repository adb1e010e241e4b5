// Each call is the last instruction of its function, so its return address is in the next one.
#include <stdlib.h>

#include "burn.h"

static volatile long turns = TURNS;

KEEP _Noreturn void last(void)
{
    burn(turns);
    exit(0);
}

KEEP _Noreturn void middle(void)
{
    volatile char pad[72];
    pad[0] = 1;
    last();
}

KEEP void neighbour(void)
{
    NO_TAIL_CALL();
}

int main(void)
{
    neighbour();
    middle();
}
