// Makes its samples in known blocks, for the profiles of compilers. The tests count its lines.
#include "faults.h"

static volatile int never, once = 1;

ALWAYS_INLINE void inner(void)
{
    make_samples(6);
}

__attribute__((noinline)) static void target(void)
{
    inner();
    if (never)
        never = 7;
}

static void (*volatile pointer)(void) = target;

int main(void)
{
    // clang-format off
    for (int i = 0; i < once; i++) { pointer(); make_samples(2); }
    // clang-format on
    return 0;
}
