// The processor's own clock, which costs less than half of clock_gettime().
#pragma once

#include <stdint.h>

#if defined __x86_64__ || defined __i386__

/** The kernel's name for it. It is steady and the same on all CPUs where the kernel uses it. */
#define SPS_TICKS_CLOCKSOURCE "tsc\n"

static inline uint64_t sps_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined __aarch64__

#define SPS_TICKS_CLOCKSOURCE "arch_sys_counter\n"

static inline uint64_t sps_ticks(void)
{
    uint64_t ticks; // without the barrier, it may be read ahead of an earlier reading
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else

#define SPS_TICKS_CLOCKSOURCE ""

static inline uint64_t sps_ticks(void)
{
    return 0;
}

#endif
