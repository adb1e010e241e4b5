// Markers, grouped by name.
#pragma once

#include "profile/query/query.h"

struct marker_group {
    string_id name;
    /** The longest first. */
    const struct profile_marker *markers;
    size_t count;
    uint64_t first_start;
    uint64_t last_end;
    uint64_t total_ns;
};

struct marker_groups {
    /** The program's and then the profiler's, each in the order of their first markers. */
    VECTOR_FIELDS(struct marker_group);
    VECTOR(struct profile_marker) markers;
};

/** Groups the markers that the query keeps. */
void marker_groups_init(struct marker_groups *groups, const struct query *query,
                        struct time_range time);
void marker_groups_deinit(struct marker_groups *groups);

/** The least length that `percent` of the group's markers don't exceed. */
static inline uint64_t marker_group_percentile(const struct marker_group *group, unsigned percent)
{
    return marker_length(&group->markers[group->count * (100 - percent) / 100]);
}

/** Those that are not the profiler's own. */
size_t count_program_markers(const struct profile *profile);
