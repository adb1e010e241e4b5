// Mappings in order of address, which never overlap.
//
// They lie in short runs, so that adding one moves only its neighbours. Linux hands out addresses
// from the top down, so in a single array each new mapping would move all the others.
#pragma once

#include "base/address.h"
#include "base/vector.h"

struct mapping {
    struct address_range avmas;
    uint64_t load_bias;
    /** NULL for code that is in no file. */
    struct known_module *module;
    /** Its place in the order in which the process made them. */
    uint64_t number;
    /** The memory has been seen to hold a copy of the module's code. */
    bool is_moved;
};

#define LONGEST_MAPPING_RUN 128

/** It is never empty. */
struct mapping_run {
    VECTOR_FIELDS(struct mapping);
    /** That of its last mapping. */
    uint64_t end;
};

/** A zeroed set is empty. Any change moves its mappings. */
struct mapping_set {
    VECTOR(struct mapping_run) runs;
    size_t count;
};

void mapping_set_deinit(struct mapping_set *set);
/** Its place must be free. */
void mapping_set_add(struct mapping_set *set, struct mapping mapping);
/** The one that starts at `avma`, which must be there. */
void mapping_set_remove(struct mapping_set *set, uint64_t avma);

/** The first that ends after `avma`, or NULL. */
static inline const struct mapping *mapping_set_next(const struct mapping_set *set, uint64_t avma)
{
    size_t before = vector_count_up_to(&set->runs, end, avma);
    if (before == set->runs.count)
        return NULL;
    const struct mapping_run *run = &set->runs.items[before];
    return &run->items[vector_count_up_to(run, avmas.end, avma)];
}

/** The body must not change the set. */
#define mapping_set_for_each(each, set)                                                            \
    for (const struct mapping *each = mapping_set_next(set, 0); each;                              \
         (each) = mapping_set_next(set, (each)->avmas.end))
