#include "profile/file/repeats.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/tables.h"

/** Makes each reference to a row of `table` refer to the row that `one` has for it. */
static void redirect(struct profile *profile, enum profile_table table, const uint32_t *one)
{
#define REDIRECT(name, column, target)                                                             \
    if (table == ROWS(target))                                                                     \
        vector_for_each (row, &profile->name)                                                      \
            row->column = one[row->column];
    PROFILE_REFERENCES(REDIRECT)
#undef REDIRECT
}

module_id first_equal_module(const struct profile *profile, struct id_index *seen, module_id id)
{
    const struct profile_module *modules = profile->modules.items;
    uint64_t hash = secret_hash_bytes(&modules[id], sizeof *modules);
    id_index_for_each_match (known, seen, hash)
        if (memcmp(&modules[known], &modules[id], sizeof *modules) == 0)
            return known;
    id_index_add(seen, hash, id);
    return id;
}

/** Each run has added its own. Within one, two rows are two files, though they look alike. */
static void merge_modules(struct profile *profile)
{
    SCOPED(id_index_deinit) struct id_index seen = { 0 };
    SCOPED(free_guard) module_id *modules = xcalloc(profile->modules.count, sizeof *modules);
    for (module_id id = 1; id < profile->modules.count; id++)
        modules[id] = first_equal_module(profile, &seen, id);
    redirect(profile, ROWS(modules), modules);
    indexes_drop(&profile->indexes, ROWS(functions));
}

void profile_merge_notes(struct profile *profile)
{
    SCOPED(vector_guard) struct profile_notes notes = profile->notes;
    profile->notes = (struct profile_notes){ 0 };
    profile_keep_notes(profile, 0);
    vector_for_each (note, &notes)
        profile_note(profile, note->topic, note->module, profile_string(profile, note->cause),
                     profile_string(profile, note->advice))
            ->samples += note->samples;
}

void profile_merge_repeats(struct profile *profile)
{
    SCOPED(free_guard) string_id *strings = xcalloc(profile->strings.count, sizeof *strings);
    for (string_id id = 1; id < profile->strings.count; id++)
        strings[id] = profile_intern_string(profile, profile_string(profile, id));
    redirect(profile, ROWS(strings), strings);
    if (profile->runs.count > 1)
        merge_modules(profile);

    SCOPED(free_guard)
    function_id *functions = xcalloc(profile->functions.count, sizeof *functions);
    for (function_id id = 0; id < profile->functions.count; id++)
        functions[id] = profile_intern_function_row(profile, profile->functions.items[id]);
    redirect(profile, ROWS(functions), functions);
}
