#include "profile/file/repeats.h"

#include "base/alloc.h"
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

void profile_merge_repeats(struct profile *profile)
{
    SCOPED(free_guard) string_id *strings = xcalloc(profile->strings.count, sizeof *strings);
    for (string_id id = 1; id < profile->strings.count; id++)
        strings[id] = profile_intern_string(profile, profile_string(profile, id));
    redirect(profile, ROWS(strings), strings);

    SCOPED(free_guard)
    function_id *functions = xcalloc(profile->functions.count, sizeof *functions);
    for (function_id id = 0; id < profile->functions.count; id++)
        functions[id] = profile_intern_function_row(profile, profile->functions.items[id]);
    redirect(profile, ROWS(functions), functions);
}
