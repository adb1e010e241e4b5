// Times are nanoseconds. Samples, markers and deadlines all use CLOCK_MONOTONIC.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS (1000 * NS_PER_US)
#define NS_PER_SECOND (1000 * NS_PER_MS)

static inline uint64_t ns_from_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time = { 0 };
    clock_gettime(clock, &time);
    return ns_from_timespec(time);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){ (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

static inline double seconds_from_ns(uint64_t ns)
{
    return (double)ns / (double)NS_PER_SECOND;
}
