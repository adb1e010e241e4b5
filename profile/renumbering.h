// The new ids of a profile's rows, in a copy of it or after a compaction.
#pragma once

#include "profile/profile.h"

struct renumbering {
    /** By table and old id: the new id plus 1, or 0. With no items, the table's ids are as before.
     */
    struct u32_vector tables[PROFILE_TABLE_COUNT];
};

static inline bool renumbers_table(const struct renumbering *renumbering, enum profile_table table)
{
    return renumbering->tables[table].items;
}

/** NO_ROW for a row that has none. */
static inline uint32_t renumbered(const struct renumbering *renumbering, enum profile_table table,
                                  uint32_t id)
{
    return renumbers_table(renumbering, table) ? renumbering->tables[table].items[id] - 1 : id;
}

/** `weights` is by id, and may be shorter than the table. Those of rows that are gone are lost. */
void renumber_weights(const struct renumbering *renumbering, enum profile_table table,
                      struct u64_vector *weights);
