#include "profile/query/code/source_paths.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/path.h"

void source_paths_deinit(struct source_paths *paths)
{
    vector_for_each (path, paths)
        free(path->plain);
    id_index_deinit(&paths->index);
    vector_deinit(&paths->known);
    vector_deinit(paths); // last, since it zeroes the rest too
}

static string_id find_or_add(struct source_paths *paths, const char *text, string_id path)
{
    SCOPED(free_guard) char *plain = path_without_detours(text);
    uint64_t hash = secret_hash_bytes(plain, strlen(plain));
    id_index_for_each_match (id, &paths->index, hash)
        if (strcmp(paths->items[id].plain, plain) == 0)
            return paths->items[id].first;
    id_index_add(&paths->index, hash, paths->count);
    vector_push(paths, { TAKE(plain), path });
    return path;
}

string_id source_paths_first(struct source_paths *paths, const struct profile *profile,
                             string_id path)
{
    vector_extend_to(&paths->known, path + 1);
    if (path && !paths->known.items[path])
        paths->known.items[path] = find_or_add(paths, profile_string(profile, path), path);
    return paths->known.items[path];
}
