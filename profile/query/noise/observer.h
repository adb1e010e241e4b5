// Sums the samples of a query run by run, with all that tells how noisy each sum is.
#pragma once

#include "profile/query/noise/margin.h"
#include "profile/query/query.h"

struct observed_run {
    /** In the profile. */
    uint32_t id;
    /** What the query keeps of it, with its gaps. */
    double weight;
    /** Its weights are multiplied by this. It starts as 1, and is the caller's to set. */
    double scale;

    // Private.
    double share_of_gaps;
    size_t end_in_order;
};

struct observer {
    struct query *query;
    /** Those that have a thread which the filter admits; at least one. */
    VECTOR(struct observed_run) runs;

    // Private. The query's samples by run, then by thread.
    struct u32_vector order;
};

/** Borrows a query that has been run. */
void observer_init(struct observer *observer, struct query *query);
void observer_deinit(struct observer *observer);

/**
 * By key; the caller frees it. A sample counts for the key of its path, and `with_callers` also for
 * those of the paths that lead there, but for none twice.
 */
struct observation *observe(const struct observer *observer, const uint32_t *key_of_path,
                            size_t key_count, bool with_callers);
