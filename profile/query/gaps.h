// CPU time that the target used and that no sample shows, by its cause.
#pragma once

#include "profile/query/measure.h"

enum gap_cause {
    GAP_LOST,
    GAP_THROTTLED,
    GAP_UNWATCHED,
    GAP_IDLE,
    GAP_KERNEL,
    GAP_KERNEL_OR_SHORT_THREADS,
    GAP_SHORT_THREADS,
    GAP_SKIPPED,
    GAP_OTHER,
    GAP_CAUSE_COUNT,
};

struct gap_text {
    /** Its row in the views. */
    const char *name;
    /** What would reveal it. */
    const char *advice;
};

extern const struct gap_text gap_texts[GAP_CAUSE_COUNT];

struct gaps {
    uint64_t total_ns;
    uint64_t ns[GAP_CAUSE_COUNT];
};

/** `sampled` is the weight of the samples taken in the time that `facts` cover. */
struct gaps gaps_find(const struct profile *profile, const struct measure *measure,
                      const struct profile_facts *facts, uint64_t sampled);
enum gap_cause gaps_main_cause(const struct gaps *gaps);

/** Its samples were taken by ptrace, which skips those that could disturb the target. */
bool profile_is_from_ptrace(const struct profile *profile);
/** How many more samples than `taken` the CPU time was good for. */
uint64_t skipped_samples(const struct profile *profile, const struct measure *measure,
                         uint64_t taken);
