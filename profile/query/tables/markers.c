#include "profile/query/tables/markers.h"

static int compare_markers(const void *left, const void *right)
{
    const struct profile_marker *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    if (marker_length(a) != marker_length(b))
        return COMPARE(marker_length(b), marker_length(a));
    return COMPARE(a->start, b->start);
}

static int compare_groups(const void *left, const void *right)
{
    const struct marker_group *a = left, *b = right;
    bool a_is_own = a->markers->thread == NO_THREAD, b_is_own = b->markers->thread == NO_THREAD;
    if (a_is_own != b_is_own)
        return COMPARE(a_is_own, b_is_own);
    return a->first_start != b->first_start ? COMPARE(a->first_start, b->first_start)
                                            : COMPARE(a->name, b->name);
}

/**
 * Whether a marker touches `time`, and is the profiler's own or of an admitted thread. A filter by
 * span keeps the markers that it chooses, and those with other names that lie inside them.
 */
static bool query_keeps_marker(const struct query *query, const struct profile_marker *marker,
                               struct time_range time)
{
    const struct filter *filter = query->filter;
    bool is_own = marker->thread == NO_THREAD;
    if (marker->end < time.from || (time.to && marker->start >= time.to) ||
        (!is_own && !query->admitted_threads.items[marker->thread]))
        return false;
    if (filter_names_marker(filter, query->profile, marker))
        return filter_chooses_marker(filter, query->profile, marker);
    uint64_t length = MAX(marker_length(marker), 1);
    return !is_own && span_cover_length(&query->spans, marker->thread, marker->start,
                                        marker->start + length) == length;
}

void marker_groups_init(struct marker_groups *groups, const struct query *query,
                        struct time_range time)
{
    *groups = (struct marker_groups){ 0 };
    vector_for_each (marker, &query->profile->markers)
        if (query_keeps_marker(query, marker, time))
            vector_push(&groups->markers, *marker);
    vector_sort(&groups->markers, compare_markers);

    vector_for_each (marker, &groups->markers) {
        if (!groups->count || vector_last(groups).name != marker->name)
            vector_push(groups, (struct marker_group){ .name = marker->name,
                                                       .markers = marker,
                                                       .first_start = marker->start });
        struct marker_group *group = &vector_last(groups);
        group->count++;
        group->first_start = MIN(group->first_start, marker->start);
        group->last_end = MAX(group->last_end, marker->end);
        group->total_ns += marker_length(marker);
    }
    vector_sort(groups, compare_groups);
}

void marker_groups_deinit(struct marker_groups *groups)
{
    vector_deinit(&groups->markers);
    vector_deinit(groups);
}

size_t count_program_markers(const struct profile *profile)
{
    size_t count = 0;
    vector_for_each (marker, &profile->markers)
        count += marker->thread != NO_THREAD;
    return count;
}
