// Takes the totals of what a run's targets use, as `time` and `perf stat` give them.
#pragma once

#include <sys/resource.h>

#include "profile/profile.h"
#include "session/options.h"

struct usage_meter {
    /** Of processes that sps attaches to, as it was at the start. */
    struct target_usage before;
    /** For whoever reaps a launched child to fill in. */
    struct rusage of_child;
    bool is_known;
    /** Of the hardware counters for cycles and instructions, or -1. */
    int cycles_fd;
    int instructions_fd;
};

#define USAGE_METER_CLOSED ((struct usage_meter){ .cycles_fd = -1, .instructions_fd = -1 })

/** `child` waits before its exec; or it is 0, for the processes of `options`. */
void usage_meter_init(struct usage_meter *meter, const struct session_options *options,
                      pid_t child);
void usage_meter_deinit(struct usage_meter *meter);

/** Adds to the profile's facts, where the totals are of just what it has. Reap a child first. */
void usage_meter_read(const struct usage_meter *meter, const struct session_options *options,
                      struct profile *profile);

/** Of the children that sps has waited for. */
uint64_t reaped_cpu_ns(void);

/** What the profiler itself has cost so far. */
void note_own_usage(struct profile_facts *facts);
