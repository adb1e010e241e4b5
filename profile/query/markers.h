// Markers, grouped by name.
#pragma once

#include "profile/query/query.h"

struct marker_group {
    string_id name;
    /** The longest first. */
    const struct profile_marker *markers;
    size_t count;
    uint64_t first_start;
    uint64_t total_ns;
};

struct marker_groups {
    /** In the order of their first markers. */
    VECTOR_FIELDS(struct marker_group);
    VECTOR(struct profile_marker) markers;
};

/** Groups the markers that touch `time`, and are the profiler's own or of an admitted thread. */
void marker_groups_init(struct marker_groups *groups, const struct query *query,
                        struct time_range time);
void marker_groups_deinit(struct marker_groups *groups);

/** Those that are not the profiler's own. */
size_t count_program_markers(const struct profile *profile);

static inline uint64_t marker_length(const struct profile_marker *marker)
{
    return marker->end > marker->start ? marker->end - marker->start : 0;
}
