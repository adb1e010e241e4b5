// Usage: plunge FRAMES | huge. Goes far past the kernel's copy at once, with no sample on the way.
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static volatile long turns = TURNS;

KEEP void descend(long left)
{
    volatile char pad[200];
    pad[0] = 1;
    if (left)
        descend(left - 1);
    else
        burn(turns);
    pad[1] = pad[0];
}

KEEP void huge_frame(void)
{
    volatile char pad[4 << 20];
    pad[0] = 1;
    spin(turns / 2);
    burn(turns / 2);
    pad[1] = pad[0];
}

KEEP void outer(const char *argument)
{
    if (strcmp(argument, "huge") == 0)
        huge_frame();
    else
        descend(strtol(argument, NULL, 10));
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? argv[1] : "1000");
    NO_TAIL_CALL();
    return 0;
}
