// Address ranges that may overlap, each with a number. A zeroed index is empty.
#pragma once

#include "base/address.h"
#include "base/vector.h"

struct indexed_range {
    struct address_range range;
    /** The highest end of this range and those before it. */
    uint64_t reach;
    uint64_t value;
};

struct range_index {
    VECTOR_FIELDS(struct indexed_range);
    size_t sorted_count;
    /** For whoever fills it: how many entries of lists were read to do so. */
    size_t entries_read;
};

void range_index_add(struct range_index *index, struct address_range range, uint64_t value);

/**
 * Of the ranges that contain `address`, the one that starts last, and of several such the one with
 * the lowest value; or NULL. Valid until the index next grows.
 */
const struct indexed_range *range_index_find(struct range_index *index, uint64_t address);
