// Distinct stacks by thread name, with their counts.
#pragma once

#include "profile/query/query.h"

struct folded_stack {
    /** NO_NAME for imported stacks that came without one. */
    name_id thread;
    path_id path;
    /**
     * In proportion to the weight, so it may be 0: periods of the rate; for wall time,
     * microseconds; for bytes and calls, the weight itself. Print it with format_exact_count().
     */
    uint64_t count;
    /** Or its calls, where those are to be counted. */
    uint64_t weight;
};

/** Sorted by folded_compare(). */
struct folded_stacks {
    VECTOR_FIELDS(struct folded_stack);
};

/** Replaces the content of `ret`. The threads' names are added to the query's. */
void query_folded(struct query *query, struct folded_stacks *ret);
/** What a stack of this thread has as its `thread`. */
name_id folded_thread(struct query *query, const struct profile_thread *thread);
/** By the ids of thread and path, for qsort(). */
int folded_compare(const void *left, const void *right);
uint64_t folded_sum(const struct folded_stacks *stacks);
uint64_t folded_weight(const struct folded_stacks *stacks);
