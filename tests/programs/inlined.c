// Two inlined calls between main and burn.
#include "burn.h"

volatile long turns = TURNS;

static inline __attribute__((always_inline)) void folded_b(void)
{
    burn(turns);
    NO_TAIL_CALL();
}
static inline __attribute__((always_inline)) void folded_a(void)
{
    folded_b();
    NO_TAIL_CALL();
}
KEEP void outer(void)
{
    folded_a();
}
int main(void)
{
    outer();
    NO_TAIL_CALL();
    return 0;
}
