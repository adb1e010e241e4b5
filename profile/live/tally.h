// A running sum of samples, for a recorder that does not keep them.
#pragma once

#include "profile/memory/copier.h"
#include "profile/query/sample_counts.h"

struct heap_tally {
    uint64_t bytes;
    uint64_t allocations;
    uint64_t live_bytes;
    uint64_t peak;
    /** Bytes by stack id. */
    struct u64_vector allocated;
    struct u64_vector live;
    struct u64_vector abandoned;
};

/** A zeroed tally is empty. */
struct tally {
    struct sample_counts counts;
    /** By stack id. Stacks past its end have none. */
    struct u64_vector weights;
    /** Likewise, of the time between samples, where wall time is recorded. */
    struct u64_vector intervals;
    /** Likewise: whether it has had a sample since the last compaction. */
    VECTOR(bool) is_recent;
    struct heap_tally heap;
    /** Some stacks have the weight of others that were dropped. */
    bool is_thinned;
};

/** Adds the profile's log of samples. Call it once before each time that the log is emptied. */
void tally_add(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);
/** What it takes for each row of the profile's stacks. */
size_t tally_bytes_a_stack(const struct tally *tally);
/**
 * Copies a fair choice of a few thousand stacks, with the weight of all, and with `keeps_recent`
 * each recent stack too.
 */
void tally_copy_rows(struct tally *tally, struct copier *copier, bool keeps_recent);
void tally_follow(struct tally *tally, const struct renumbering *renumbering);
