// A running sum of samples, for a recorder that does not keep them.
#pragma once

#include "profile/memory/copier.h"

/** Of the samples taken; in a trace, of the calls. Start it zeroed. */
struct sample_counts {
    uint64_t samples;
    uint64_t weight;
    /** The part of it that is of idle CPUs. */
    uint64_t idle_weight;
    uint64_t by_kind[STACK_KIND_COUNT];
    /** By frame id: the weight of the samples that end in it. */
    struct u64_vector by_leaf;
    /** Likewise, for a trace. */
    VECTOR(struct call_stats) calls_by_leaf;
};

/** A zeroed tally is empty. */
struct tally {
    struct sample_counts counts;
    /** By stack id. Stacks past its end have none. */
    struct u64_vector weights;
    /** Likewise: whether it has had a sample since the last transfer. */
    VECTOR(bool) is_recent;
    /** Some stacks have the weight of others that were dropped. */
    bool is_thinned;
};

/** Adds the profile's log of samples. Call it once before each time that the log is emptied. */
void tally_add(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);
/**
 * Copies a fair choice of a few thousand stacks, with the weight of all, and with `keeps_recent`
 * each recent stack too. The copy must then take the profile's place. `by_leaf` starts afresh.
 */
void tally_copy_rows(struct tally *tally, struct copier *copier, bool keeps_recent);

/** Adds the samples from the `first` in the log to its end. */
void sample_counts_add(struct sample_counts *counts, const struct profile *profile, size_t first);
void sample_counts_deinit(struct sample_counts *counts);
