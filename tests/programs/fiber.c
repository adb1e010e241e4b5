// Two fibers of makecontext() take turns.
#include <ucontext.h>

#include "burn.h"

static ucontext_t scheduler;
static ucontext_t fibers[2];
static volatile long turns = TURNS / 200;

KEEP void ping(void)
{
    for (;;) {
        burn(turns);
        swapcontext(&fibers[0], &scheduler);
    }
}

KEEP void pong(void)
{
    for (;;) {
        burn(turns);
        swapcontext(&fibers[1], &scheduler);
    }
}

int main(void)
{
    static char stacks[2][1 << 16];
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof stacks[i] };
        makecontext(&fibers[i], i ? pong : ping, 0);
    }
    for (int i = 0; i < 200; i++)
        swapcontext(&scheduler, &fibers[i % 2]);
    return 0;
}
