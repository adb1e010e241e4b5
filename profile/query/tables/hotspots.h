// Functions by their weight: all of them, or those next to one.
#pragma once

#include "profile/query/query.h"

struct hotspot {
    name_id name;
    struct weights weights;
    /** For a trace. */
    struct call_stats calls;
};

struct hotspots {
    VECTOR_FIELDS(struct hotspot);
};

enum hotspot_order {
    BY_SELF,
    BY_TOTAL,
    BY_NAME,
    BY_MODULE,
    // For a trace.
    BY_CALLS,
    BY_MEAN,
    BY_LONGEST,
    HOTSPOT_ORDER_COUNT
};

/** How many of the orders, from the first, suit the profile. */
static inline int hotspot_order_count(const struct profile *profile)
{
    return profile_is_trace(profile) ? HOTSPOT_ORDER_COUNT : BY_CALLS;
}

extern const char *const hotspot_order_names[HOTSPOT_ORDER_COUNT];

/** By name. The caller frees it. */
struct weights *query_name_weights(struct query *query);
/** Likewise. */
struct call_stats *query_name_calls(const struct query *query);

/** Whether about half of this self time, or more, is the cost of the calls' own probes. */
static inline bool is_inflated(const struct profile *profile, uint64_t self, uint64_t calls)
{
    return calls && self / calls < profile->facts.probe_ns;
}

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
