// How many samples a profile has, and of what quality.
#pragma once

#include "profile/query/measure.h"

/** Of one measure's samples, or of its calls. Start it zeroed, but for `measure`. */
struct sample_counts {
    measure_id measure;
    uint64_t samples;
    uint64_t weight;
    /** Likewise of each measure. */
    uint64_t by_measure[PROFILE_MAX_MEASURES];
    /** The part of it that is of idle CPUs. */
    uint64_t idle_weight;
    uint64_t by_kind[STACK_KIND_COUNT];
    /** Of the truncated ones, those that ended at DEEPEST_WALK. */
    uint64_t too_deep;
    /** By frame id: the weight of the samples that end in it. */
    struct u64_vector by_leaf;
    /** Likewise, where there are call counts. */
    VECTOR(struct call_stats) calls_by_leaf;
    /** Threads that had ended were dropped from the profile, so only its file can count them. */
    bool lacks_threads;
};

/** Of all the samples in the log. */
struct sample_counts count_samples(const struct profile *profile, measure_id measure);
/** Adds the samples from the `first` in the log to its end. */
void sample_counts_add(struct sample_counts *counts, const struct profile *profile, size_t first);
void sample_counts_deinit(struct sample_counts *counts);
