#include "profile/file/repeats.h"

#include "base/alloc.h"

static void merge_strings(struct profile *profile)
{
    SCOPED(free_guard) string_id *one = xcalloc(profile->strings.count, sizeof *one);
    for (string_id id = 1; id < profile->strings.count; id++)
        one[id] = profile_intern_string(profile, profile_string(profile, id));
#define MERGE(table, field)                                                                        \
    vector_for_each (row, &profile->table)                                                         \
    row->field = one[row->field]
    MERGE(modules, path);
    MERGE(modules, build_id);
    MERGE(functions, name);
    MERGE(places, file);
    MERGE(threads, name);
    MERGE(threads, cgroup);
    MERGE(markers, name);
    MERGE(markers, detail);
    MERGE(notes, cause);
    MERGE(notes, advice);
    MERGE(sources, path);
#undef MERGE
}

void profile_merge_repeats(struct profile *profile)
{
    merge_strings(profile);
    SCOPED(free_guard) function_id *one = xcalloc(profile->functions.count, sizeof *one);
    for (function_id id = 0; id < profile->functions.count; id++) {
        struct profile_function function = profile->functions.items[id];
        one[id] = profile_intern_function(profile, profile_string(profile, function.name),
                                          function.module);
    }
    vector_for_each (place, &profile->places)
        place->function = one[place->function];
}
