// How often the functions of a trace were called, and for how long.
//
// A call counts where it starts within the filter's time, and then with its whole duration.
#pragma once

#include "profile/query/query.h"

/** Of the calls at the end of `path`; none where the path has no weight, or for no trace. */
static inline struct call_stats query_calls(const struct query *query, path_id path)
{
    return path < query->calls.count ? query->calls.items[path] : (struct call_stats){ 0 };
}

/** By name. The caller frees it. */
struct call_stats *query_name_calls(const struct query *query);

/** Whether about half of this self time, or more, is the cost of the calls' own probes. */
static inline bool is_inflated(const struct profile *profile, uint64_t self, uint64_t calls)
{
    return calls && self / calls < profile->facts.probe_ns;
}

/** Replaces the content of `ret` with the times that the run keeps, in order; each has an end. */
void query_kept_times(const struct query *query, thread_id thread, struct time_ranges *ret);

/** The path of a stack of the profile. */
static inline path_id query_path(struct query *query, stack_id stack)
{
    return query->path_of_stack.items[stack] ?: query_resolve(query, stack);
}

// For query_run(): before the samples are weighed, and after.
void query_sum_calls(struct query *query);
void query_count_calls(struct query *query);
