// Which stacks pass a filter's patterns, and have one of its roots.
#pragma once

#include "profile/query/filter.h"
#include "profile/query/paths/resolver.h"

/** Start it zeroed. */
struct matcher {
    struct resolver *resolver;
    const struct filter *filter;
    /** Which of the patterns each name and each stack matches, as bits. */
    struct u32_vector of_name;
    struct u32_vector of_stack;
    uint32_t wanted;
};

void matcher_deinit(struct matcher *matcher);
/** Borrows both. The resolver has been prepared. */
void matcher_update(struct matcher *matcher, struct resolver *resolver,
                    const struct filter *filter);
/** Only for a filter that picks stacks. */
bool matcher_accepts(struct matcher *matcher, stack_id stack);
