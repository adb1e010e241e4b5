// Turns times from sps_ticks() into times on CLOCK_MONOTONIC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Start with a zeroed one. */
struct tick_clock {
    /** Readings of both clocks. The rate is that between the first and the last. */
    struct tick_reading {
        uint64_t ticks;
        uint64_t time;
    } first, next_first, last;
    double ns_per_tick;
};

/** Whether the kernel trusts them to be steady, and the same on all CPUs. */
bool ticks_are_trusted(void);

/** Call it now and then: times are best between the last two calls. */
void tick_clock_update(struct tick_clock *clock);
uint64_t tick_clock_time(const struct tick_clock *clock, uint64_t ticks);
