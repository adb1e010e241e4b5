#include "report/page/numbering.h"

#include "base/cleanup.h"

uint32_t number_of(struct numbering *numbering, uint32_t id)
{
    vector_extend_to(&numbering->numbers, id + 1);
    if (!numbering->numbers.items[id]) {
        vector_push(&numbering->ids, id);
        numbering->numbers.items[id] = (uint32_t)numbering->ids.count;
    }
    return numbering->numbers.items[id] - 1;
}

void numbering_deinit(struct numbering *numbering)
{
    vector_deinit(&numbering->ids);
    vector_deinit(&numbering->numbers);
}

static void number_depth_first(const struct paths *paths, const bool *used,
                               struct numbering *numbering)
{
    SCOPED(vector_guard) struct u32_vector waiting = { 0 };
    vector_push(&waiting, PATH_ROOT);
    while (waiting.count) {
        path_id path = waiting.items[--waiting.count];
        number_of(numbering, path);
        path_for_each_child (child, paths, path)
            if (used[child])
                vector_push(&waiting, child);
    }
}

void put_paths(yajl_gen json, const struct paths *paths, bool *used, struct numbering *path_numbers,
               struct numbering *name_numbers)
{
    for (size_t path = paths->count - 1; path > PATH_ROOT; path--)
        used[paths->items[path].parent] |= used[path];
    number_depth_first(paths, used, path_numbers);

    json_put_map(json, "paths");
    json_put_array(json, "climb");
    path_id previous = PATH_ROOT;
    vector_for_each (path, &path_numbers->ids) {
        int64_t climb = 0;
        for (; previous != paths->items[*path].parent; previous = paths->items[previous].parent)
            climb++;
        json_integer(json, climb);
        previous = *path;
    }
    yajl_gen_array_close(json);
    json_put_each(json, "name", path, &path_numbers->ids,
                  json_integer(json, number_of(name_numbers, paths->items[*path].name)));
    yajl_gen_map_close(json);
}
