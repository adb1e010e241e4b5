// When threads and functions were busy.
#pragma once

#include "profile/query/query.h"

/** Rows of weights over equal slices of time. */
struct histogram {
    struct time_range range;
    size_t bin_count;
    struct u64_vector bins;
};

/** Empties it. `range` has an end. */
void histogram_reset(struct histogram *histogram, struct time_range range, size_t bin_count,
                     size_t row_count);
/** `time` is within the range. */
size_t histogram_bin(const struct histogram *histogram, uint64_t time);
struct time_range histogram_slice(const struct histogram *histogram, size_t bin);
/** Adds to each bin the time that the span has in it. */
void histogram_add_span(struct histogram *histogram, size_t row, uint64_t start, uint64_t length);
/** Gives each bin the most memory that was resident in its time. */
void histogram_add_residents(struct histogram *histogram, size_t row,
                             const struct profile *profile);

static inline uint64_t *histogram_row(const struct histogram *histogram, size_t row)
{
    return histogram->bins.items + row * histogram->bin_count;
}

// These add the samples that pass the filter, but for its time range, to the first row. They add
// each to one more: that which `row_of` gives, unless that is 0.

/** `row_of` is by thread. */
void query_thread_history(struct query *query, const struct u32_vector *row_of,
                          struct histogram *histogram);
/**
 * `row_of` is by the name that a sample ends in. It is for a sketch: of a large profile it takes a
 * random part, so that the bins are right only in proportion to each other.
 */
void query_self_history(struct query *query, const struct u32_vector *row_of,
                        struct histogram *histogram);
