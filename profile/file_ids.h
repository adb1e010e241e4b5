// The ids that rows have in a file, which goes on counting when a compaction drops rows.
#pragma once

#include "profile/profile.h"
#include "profile/renumbering.h"

/** Zeroed, it gives each row its own id. */
struct file_ids {
    struct {
        /** Of the rows that the last compaction kept. */
        struct u32_vector kept;
        /** The rows that only the file has: what each later row's id is ahead by. */
        size_t forgotten;
    } tables[PROFILE_TABLE_COUNT];
};

static inline uint32_t file_id(const struct file_ids *ids, enum profile_table table, size_t id)
{
    const struct u32_vector *kept = &ids->tables[table].kept;
    return id < kept->count ? kept->items[id] : (uint32_t)(id + ids->tables[table].forgotten);
}

/** The rows of that table in the file, once it has all of the profile's. */
static inline uint64_t file_row_count(const struct file_ids *ids, const struct profile *profile,
                                      enum profile_table table)
{
    return profile_rows(profile, table)->count + ids->tables[table].forgotten;
}

/** All rows must have been in the file before the compaction. */
void file_ids_follow(struct file_ids *ids, const struct renumbering *renumbering);
void file_ids_deinit(struct file_ids *ids);
