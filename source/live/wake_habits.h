// Learns how quickly a wake-up takes one CPU, to tell whether the thread that had it can have run
// on.
#pragma once

#include "source/system/procfs.h"

struct recent_times {
    uint64_t ns[16];
    size_t count;
};

/** It starts as zeros. */
struct wake_habits {
    /** From a wake-up that preempted at once to our first instruction. */
    struct recent_times ways_out;
    /** Of wake-ups that got the CPU quickly, but not at once. */
    struct recent_times quick_delays;
    /** How far the scheduler's clock was behind, for time stolen by a host or by interrupts. */
    int64_t clock_lag_ns;
};

/**
 * For the calling thread, which was woken once between `before` and `after`, and ran at `awake_at`.
 * Returns whether that wake-up took the CPU in its own interrupt.
 */
bool wake_habits_judge(struct wake_habits *habits, struct run_counts before,
                       struct run_counts after, uint64_t awake_at);

// Its two parts.
void wake_habits_add_way_out(struct wake_habits *habits, uint64_t ns);
bool wake_habits_allow(struct wake_habits *habits, uint64_t delay_ns);
