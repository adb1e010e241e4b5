// Usage: trick_join ROUNDS LEFT_PERCENT SEEN. Tries to make the profiler join a deep stack to the
// wrong callers. left() and right() lead to the same frames, with the same bytes at the same
// addresses; only the leaf, which learns it from a global, tells which it was. SEEN lists the
// sides that take time on the way down too, so that their callers get sampled: "l", "lr" or "-".
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#define DISTINCT __attribute__((noipa))

static volatile long turns;
static volatile int is_left;
static volatile int is_seen;

DISTINCT void under_left(void)
{
    spin(turns);
}

DISTINCT void under_right(void)
{
    spin(turns);
}

DISTINCT void work(void)
{
    if (is_left)
        under_left();
    else
        under_right();
    NO_TAIL_CALL();
}

DISTINCT void descend(int left)
{
    volatile char pad[1000];
    pad[0] = 1;
    if (left == 0 || (is_seen && left % 30 == 0))
        work();
    if (left)
        descend(left - 1);
    pad[1] = pad[0];
}

DISTINCT void left(void)
{
    descend(150);
    NO_TAIL_CALL();
}

DISTINCT void right(void)
{
    descend(150);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long rounds = strtol(argv[1], NULL, 10);
    long left_percent = strtol(argv[2], NULL, 10);
    for (long round = 0; round < rounds; round++) {
        is_left = round * left_percent % 100 < left_percent;
        is_seen = strchr(argv[3], is_left ? 'l' : 'r') != NULL;
        turns = 2 * TURNS / rounds / (is_seen ? 6 : 1);
        (is_left ? left : right)();
    }
    return 0;
}
