// Stacks that keep their addresses and lines, and yet read name for name as the query's paths do.
#pragma once

#include "report/export/selection.h"

/** One level of inlining at an address. Those of one address follow each other, outermost first. */
struct site {
    name_id name;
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
};

struct sites {
    struct query *query;
    VECTOR(struct site) all;
    VECTOR(struct site_stack) stacks;

    // Private. The first two hold an index plus one.
    struct u32_vector first_site_of_frame;
    struct u32_vector of_stack;
    /** By index in `stacks`, while recursion is collapsed. */
    struct u32_vector paths;
    struct id_index index;
    struct u32_vector unresolved;
};

/** Makes the sites and stacks of all the selected samples. */
void sites_init(struct sites *sites, const struct selection *selection);
void sites_deinit(struct sites *sites);

/** An index in `stacks`. */
static inline uint32_t sites_stack_of(const struct sites *sites,
                                      const struct selected_sample *sample)
{
    return sites->of_stack.items[sample->stack] - 1;
}

/** Adds a stack of one name with no address, and returns its index. */
uint32_t sites_add_root(struct sites *sites, name_id name);

/** Where a function is: the file that most of its places are in, and its first line seen there. */
struct function_home {
    string_id file;
    uint32_t line;
};

/** By function id. The caller frees it. */
struct function_home *find_function_homes(const struct profile *profile);
