// The scheduler's clock ticks. At each, the kernel notes whether the running thread is in user
// code, so they are the only moments at which an outsider can know that.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "source/pace.h"

/** Where one CPU's ticks lie on CLOCK_MONOTONIC. */
struct tick_phase {
    /** From a multiple of the tick's length; at most half of one either way. */
    int64_t offset_ns;
    /** A tick is at most this much earlier than that. 0 until it is measured. */
    uint64_t slack_ns;
    /** It is just that much earlier, so a timer with this slack never fires before it. */
    bool is_exact;
};

/** The CPU time that ticks have charged to a process. */
struct tick_charges {
    uint64_t user_ns;
    uint64_t kernel_ns;
};

/** Of the one CPU that the calling thread may run on. It may spin for a few ticks. */
bool tick_measure_phase(struct tick_phase *ret);

/** The first tick after `time` that is to be sampled: one in each period, picked at random. */
uint64_t tick_next_sampled(uint64_t time, int64_t offset_ns, uint64_t period_ns);

/** Returns false if the process is gone. */
bool tick_read_charges(pid_t pid, struct tick_charges *ret);
/** What ticks have charged to the calling thread. */
uint64_t tick_own_charges(void);
