// The times that a filter's spans cover, on each thread.
#pragma once

#include "profile/query/filter.h"
#include "profile/renames.h"

/** In order, and apart from each other. */
struct time_ranges {
    VECTOR_FIELDS(struct time_range);
};

/** A zeroed one is empty. */
struct span_cover {
    /** By thread id. */
    VECTOR_FIELDS(struct time_ranges);
};

/** Replaces its content. It stays empty unless filter_has_spans(). */
void span_cover_update(struct span_cover *cover, const struct profile *profile,
                       const struct filter *filter);
void span_cover_deinit(struct span_cover *cover);

/** The times of a thread. Under each of its names, it has these or none. */
const struct time_ranges *span_cover_of_any_name(const struct span_cover *cover,
                                                 const struct tenures *tenures);

/** How much of the time from `from` up to `to` is covered. */
uint64_t span_cover_length(const struct span_cover *cover, thread_id thread, uint64_t from,
                           uint64_t to);
/** How much of a sample's weight lies both within `time` and within the spans. */
uint64_t span_cover_weight(const struct span_cover *cover, const struct profile_sample *sample,
                           struct time_range time);

/** Why no span passes the filter; NULL if one does. */
MUST_CHECK struct error *explain_no_spans(const struct profile *profile,
                                          const struct filter *filter);
