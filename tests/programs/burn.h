// A leaf that burns CPU time, and a way to keep a frame on the stack.
#pragma once

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#ifndef TURNS
#define TURNS 250000000L // about 0.3 s
#endif

static inline __attribute__((always_inline)) void spin(long turns)
{
    unsigned long x = 1;
    for (long i = 0; i < turns; i++) {
        x = x * 1103515245UL + 12345;
        __asm__ volatile("" : "+r"(x));
    }
}

static KEEP __attribute__((unused)) void burn(long turns)
{
    spin(turns);
}
