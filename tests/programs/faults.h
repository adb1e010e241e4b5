// Lets a program make its own samples, for RECORD_FAULTS. They fall where it says, and there are as
// many as it says, however loaded the machine is. Tests include this too.
//
// It calls nothing and keeps nothing on the stack, so its function stays a leaf, with any C
// library.
#pragma once

#include <sys/syscall.h>

/** Far more than a small program takes to start, so nothing else gets a sample. */
#define FAULTS_A_SAMPLE 1000
#define RECORD_FAULTS "sps record -e page-faults -c 1000"
/** How many spin() makes with -DBY_FAULTS: see burn.h. */
#define SAMPLES_A_SPIN 3

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/** Its fifth argument is 0. */
ALWAYS_INLINE long raw_call(long number, long a, long b, long c, long d)
{
#if defined(__aarch64__)
    long result;
    __asm__ volatile("mov x8, %1; mov x0, %2; mov x1, %3; mov x2, %4; mov x3, %5; mov x4, #0;"
                     "svc #0; mov %0, x0"
                     : "=r"(result)
                     : "r"(number), "r"(a), "r"(b), "r"(c), "r"(d)
                     : "x0", "x1", "x2", "x3", "x4", "x8", "memory");
    return result;
#elif defined(__i386__)
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(a), "c"(b), "d"(c), "S"(d), "D"(0)
                     : "memory");
    return number;
#else
    __asm__ volatile("mov %4, %%r10; xor %%r8d, %%r8d; syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(d)
                     : "rcx", "r8", "r10", "r11", "memory");
    return number;
#endif
}

/** Makes one counter see all of the thread's faults from now on. */
ALWAYS_INLINE void keep_to_one_counter(void)
{
    // Each CPU counts apart.
    static unsigned cpu;
    static unsigned char cpus[128];
    raw_call(SYS_getcpu, (long)&cpu, 0, 0, 0);
    for (unsigned i = 0; i < sizeof cpus; i++)
        ((volatile unsigned char *)cpus)[i] = (unsigned char)((i == cpu / 8) << cpu % 8);
    raw_call(SYS_sched_setaffinity, 0, sizeof cpus, (long)cpus, 0);

    // To switch between relatives, the kernel swaps their counters, unless one has had an event of
    // its own. This is a struct perf_event_attr for PERF_COUNT_SW_DUMMY, disabled and for user
    // code.
    static const unsigned long long dummy[8] = { 1 | 64ULL << 32, 9, 0, 0, 0, 0x61 };
    raw_call(SYS_close, raw_call(SYS_perf_event_open, (long)dummy, 0, -1, -1), 0, 0, 0);
}

/** One thread at a time. It stays on its CPU afterwards. */
ALWAYS_INLINE void make_samples(long count)
{
    enum {
        LARGEST_PAGE = 1 << 16,
        DONT_NEED = 4
    };
    static char room[2 * LARGEST_PAGE];
    volatile char *page = room + (-(unsigned long)room & (LARGEST_PAGE - 1));
    keep_to_one_counter();
    for (long i = 0; i < count * FAULTS_A_SAMPLE; i++) {
        raw_call(SYS_madvise, (long)page, 1, DONT_NEED, 0);
        (void)*page;
    }
}
