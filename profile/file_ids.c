#include "profile/file_ids.h"

static void follow_table(struct file_ids *ids, const struct renumbering *renumbering,
                         enum profile_table table)
{
    size_t old_count = renumbering->tables[table].count;
    struct u32_vector kept = { 0 };
    for (uint32_t id = 0; id < old_count; id++) {
        uint32_t new_id = renumbered(renumbering, table, id);
        if (new_id == NO_ROW)
            continue;
        vector_extend_to(&kept, (size_t)new_id + 1);
        kept.items[new_id] = file_id(ids, table, id);
    }
    vector_deinit(&ids->tables[table].kept);
    ids->tables[table].kept = kept;
    ids->tables[table].forgotten += old_count - kept.count;
}

void file_ids_follow(struct file_ids *ids, const struct renumbering *renumbering)
{
    for_each_table (table)
        if (renumbers_table(renumbering, table))
            follow_table(ids, renumbering, table);
}

void file_ids_deinit(struct file_ids *ids)
{
    for_each_table (table)
        vector_deinit(&ids->tables[table].kept);
}
