// Two fibers of makecontext() take turns, and do the same work in all.
#include <stdlib.h>
#include <ucontext.h>

#include "burn.h"

static ucontext_t scheduler;
static ucontext_t fibers[2];
static volatile long turns;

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
    // Rounds of one length can fall in step with the sampling timer, which then favours a fiber.
    static unsigned seed = 1;
    for (int round = 0; round < 100; round++) {
        turns = TURNS / 400 + rand_r(&seed) % (TURNS / 200);
        swapcontext(&scheduler, &fibers[0]);
        swapcontext(&scheduler, &fibers[1]);
    }
    return 0;
}
