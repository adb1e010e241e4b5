// Functions that end with a jump to another. With -DLIBRARY, only the part for a shared library.
#include "burn.h"

void exported(void);
void exported_leaf(void);

#ifdef LIBRARY
static KEEP void internal(void)
{
    spin(TURNS);
}

void exported(void)
{
    internal();
}

void exported_leaf(void)
{
    spin(TURNS);
}
#else
volatile int yes = 1, count;

KEEP void inner(long turns)
{
    spin(turns);
}

KEEP void outer(void)
{
    inner(TURNS);
}

KEEP void outermost(void)
{
    count = 1;
    outer();
}

KEEP void other(void)
{
    count = 2;
    inner(TURNS + 1);
}

/** Nothing tells which of the two ways it took. */
KEEP void either(void)
{
    if (yes)
        outer();
    else
        other();
}

static inline __attribute__((always_inline)) void inlined(void)
{
    inner(TURNS + 2);
}

KEEP void with_frame(void)
{
    burn(1);
    inlined();
}

void (*volatile pointer)(long) = inner;

KEEP void by_pointer(void)
{
    pointer(TURNS);
}

KEEP void leaves_module(void)
{
    exported_leaf();
}

KEEP __attribute__((cold)) void rare(void)
{
    spin(TURNS);
}

/** GCC moves the call to a piece of its own. */
KEEP void has_cold_piece(void)
{
    if (yes) {
        rare();
        count = 3;
    }
    count = 4;
}

int main(void)
{
    outer();
    outermost();
    either();
    with_frame();
    by_pointer();
    has_cold_piece();
    exported();
    exported_leaf();
    leaves_module();
    NO_TAIL_CALL();
    return 0;
}
#endif
