// main -> outer -> inner -> burn, built in many ways.
#include "burn.h"

volatile long turns = TURNS;

KEEP void inner(void)
{
    volatile char pad[200];
    pad[0] = 1;
    burn(turns);
    pad[1] = pad[0];
}
KEEP void outer(void)
{
    inner();
    NO_TAIL_CALL();
}
int main(void)
{
    outer();
    NO_TAIL_CALL();
    return 0;
}
