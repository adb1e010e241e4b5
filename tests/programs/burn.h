// A leaf that gets samples, and a way to keep a frame on the stack.
//
// spin() burns CPU time. With -DBY_FAULTS it makes SAMPLES_A_SPIN samples instead (see faults.h),
// and with -DLASTING too it does both, for tests in which sps has to look at the live process.
// With -DBY_STOPS it lasts until the ptrace source has stopped it often enough to have a sample.
#pragma once

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#ifndef TURNS
#define TURNS 250000000L // about 0.3 s
#endif

#if defined(BY_FAULTS)
#include "faults.h"
#elif defined(BY_STOPS)
#include <sys/resource.h>

#include "faults.h"

/** Each stop is a voluntary switch, and the loop below makes no others. */
ALWAYS_INLINE long count_stops(void)
{
    struct rusage usage;
    raw_call(SYS_getrusage, 1 /* RUSAGE_THREAD */, (long)&usage, 0, 0);
    return usage.ru_nvcsw;
}
#endif

/** A macro, so that it adds no inlined call to a stack. */
#define TURN(turns)                                                                                \
    for (unsigned long x_ = 1, i_ = 0, end_ = (unsigned long)(turns); i_ < end_; i_++) {           \
        x_ = x_ * 1103515245UL + 12345;                                                            \
        __asm__ volatile("" : "+r"(x_));                                                           \
    }

static inline __attribute__((always_inline)) void spin(long turns)
{
#if defined(BY_FAULTS) && defined(LASTING)
    make_samples(SAMPLES_A_SPIN - 1);
    TURN(turns);
    make_samples(1);
#elif defined(BY_FAULTS)
    TURN(turns > 0);
    make_samples(SAMPLES_A_SPIN);
#elif defined(BY_STOPS)
    for (long enough = count_stops() + 8; count_stops() < enough;)
        TURN(turns < 1000000 ? turns : 1000000);
#else
    TURN(turns);
#endif
}

static KEEP __attribute__((unused)) void burn(long turns)
{
    spin(turns);
}
