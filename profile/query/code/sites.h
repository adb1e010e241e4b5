// Stacks that keep their addresses and lines, and yet read name for name as the query's paths do.
#pragma once

#include "profile/query/code/source_paths.h"
#include "profile/query/query.h"

/** One level of inlining at an address. Those of one address follow each other, outermost first. */
struct site {
    name_id name;
    frame_id frame_id;
    /** For a name that has no frame, all but its kind is zeroed. */
    struct profile_frame frame;
    struct profile_place place;
    /** 0 for the real function. */
    uint16_t inline_depth;
};

#define NO_CALLER UINT32_MAX

/** A caller has a lower index than its callees. */
struct site_stack {
    uint32_t caller;
    uint32_t site;
    /** 1 for a root. */
    uint32_t depth;
};

enum site_purpose {
    SITES_AS_PATHS,
    /** For sums, which collapsed recursion must not change. So it is kept, but for a depth. */
    SITES_TO_SUM,
};

struct sites {
    struct query *query;
    VECTOR(struct site) all;
    VECTOR(struct site_stack) stacks;
    /** By index in `stacks`: what sites_weigh() has added. */
    struct u64_vector weights;

    // Private. The first three hold an index plus one.
    struct u32_vector first_site_of_frame;
    struct u32_vector of_stack;
    struct u32_vector frameless_of_name;
    bool collapses;
    /** By index in `stacks`, while recursion is collapsed. */
    struct u32_vector paths;
    struct id_index index;
    struct u32_vector unresolved;
    struct source_paths source_paths;
};

/** Borrows a query that has been run. */
void sites_init(struct sites *sites, struct query *query, enum site_purpose purpose);
void sites_deinit(struct sites *sites);

/** The index in `stacks` for what the query keeps of a sample. It is added if it is new. */
uint32_t sites_intern(struct sites *sites, stack_id stack, path_id path);
/** Likewise, for a stack of one name with no address. */
uint32_t sites_intern_frameless(struct sites *sites, name_id name);

static inline const struct site *site_of_stack(const struct sites *sites, uint32_t stack)
{
    return &sites->all.items[sites->stacks.items[stack].site];
}

/** Adds the query's samples and gaps to `weights`; with `wanted`, only those of these paths. */
void sites_weigh(struct sites *sites, const bool *wanted);
/** By stack: the key of its last site. The caller frees it. */
uint32_t *sites_spread_keys(const struct sites *sites, const uint32_t *key_of_site);
/**
 * Sums `weights` by the key of each stack, which is below `key_count`; 0 is none. A sample counts
 * once in a key's total, however deep it recurses. The caller frees it.
 */
struct weights *sites_sum(const struct sites *sites, const uint32_t *keys, size_t key_count);
