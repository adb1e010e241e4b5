// Lets a program make its own samples, for `sps record -e page-faults -c FAULTS_A_SAMPLE`. They
// fall where it says, however loaded the machine is. Tests include this too.
#pragma once

/** Far more than a small program takes to start, so nothing else gets a sample. */
#define FAULTS_A_SAMPLE 1000
#define RECORD_FAULTS "sps record -e page-faults -c 1000"

/** It calls nothing, so the function that it is in stays a leaf, with any C library. */
static inline __attribute__((always_inline)) void fault(void)
{
    enum {
        LARGEST_PAGE = 1 << 16,
        DONT_NEED = 4
    };
    static char room[2 * LARGEST_PAGE];
    char *page = room + (-(unsigned long)room & (LARGEST_PAGE - 1));
    // madvise(page, 1, MADV_DONTNEED)
#if defined(__aarch64__)
    register long first __asm__("x0") = (long)page;
    __asm__ volatile("mov x1, #1; mov x2, %1; mov x8, #233; svc #0"
                     : "+r"(first)
                     : "i"(DONT_NEED)
                     : "x1", "x2", "x8", "memory");
#elif defined(__i386__)
    long call = 219;
    __asm__ volatile("int $0x80" : "+a"(call) : "b"(page), "c"(1), "d"(DONT_NEED) : "memory");
#else
    long call = 28;
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"(page), "S"(1L), "d"(DONT_NEED)
                     : "rcx", "r11", "memory");
#endif
    (void)*(volatile char *)page;
}

/**
 * Each CPU counts a thread's faults apart, so a thread that moves gets a sample less for each
 * further CPU, at worst. One that stays gets them all.
 */
static inline __attribute__((always_inline)) void make_samples(long count)
{
    for (long i = 0; i < count * FAULTS_A_SAMPLE; i++)
        fault();
}
