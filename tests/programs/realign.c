// An over-aligned frame with a variable-length array: gcc describes it with a DWARF expression.
#include "burn.h"

volatile long turns = TURNS;

KEEP void realigned(int n)
{
    _Alignas(64) volatile char fixed[64];
    volatile char sized[n];
    fixed[0] = sized[0] = 1;
    burn(turns);
    fixed[1] = sized[0];
}

int main(int argc, char **argv)
{
    (void)argv;
    realigned(argc * 100);
    NO_TAIL_CALL();
    return 0;
}
