// Functions by their weight: all of them, or those next to one.
#pragma once

#include "profile/query/tables/columns.h"

struct hotspot {
    name_id name;
    struct weights weights;

    struct call_stats calls;
};

static inline struct figures hotspot_figures(const struct hotspot *hotspot)
{
    return (struct figures){ .weights = hotspot->weights, .calls = hotspot->calls };
}

struct hotspots {
    VECTOR_FIELDS(struct hotspot);
};

/** How many of the orders, from the first, suit the query. */
static inline int hotspot_order_count(const struct query *query)
{
    return query_has_call_counts(query) ? HOTSPOT_ORDER_COUNT : BY_CALLS;
}

extern const char *const hotspot_order_names[HOTSPOT_ORDER_COUNT];

/** By name. The caller frees it. */
struct weights *query_name_weights(struct query *query);
/** Likewise. */
struct call_stats *query_name_calls(const struct query *query);
/**
 * For a measure of the heap: by name, the margin of its self weight; and at NO_NAME that of the
 * whole. NULL if all is exact. The caller frees it.
 */
uint64_t *query_heap_margins(struct query *query);

/** By self weight; NO_NAME if there is none. */
name_id query_hottest_function(struct query *query);

// These replace the content of `ret`. A sample counts once in a row, however deep it recurses.

/** Every function that has weight, in no order. */
void query_hotspots(struct query *query, struct hotspots *ret);
/** Who calls `name`, the heaviest first. The weights are those of `name` under each caller. */
void query_callers(struct query *query, name_id name, struct hotspots *ret);
/** Whom `name` calls, the heaviest first. The weights are those of each callee under `name`. */
void query_callees(struct query *query, name_id name, struct hotspots *ret);

void hotspots_sort(struct hotspots *hotspots, const struct names *names, enum hotspot_order order);
