#include "profile/query/paths.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    LONGEST_CYCLE = 32
};

void paths_init(struct paths *paths)
{
    *paths = (struct paths){ 0 };
    vector_push(paths, (struct path){ 0 });
}

void paths_deinit(struct paths *paths)
{
    id_index_deinit(&paths->later_children);
    vector_deinit(&paths->outer);
    vector_deinit(paths);
}

path_id paths_add(struct paths *paths, path_id parent, name_id name)
{
    path_id first = paths->items[parent].first_child, added = (path_id)paths->count;
    path_id *link = first ? &paths->items[first].next_sibling : &paths->items[parent].first_child;
    struct path path = { parent, name, PATH_ROOT, *link };
    *link = added;
    vector_push(paths, path);
    return added;
}

path_id paths_child(struct paths *paths, path_id parent, name_id name)
{
    path_id first = paths->items[parent].first_child;
    if (!first)
        return paths_add(paths, parent, name);
    if (paths->items[first].name == name)
        return first;

    uint64_t hash = secret_hash(parent, name);
    id_index_for_each_match (id, &paths->later_children, hash)
        if (paths->items[id].parent == parent && paths->items[id].name == name)
            return id;
    id_index_add(&paths->later_children, hash, paths->count);
    return paths_add(paths, parent, name);
}

/** Whether the last `length` names of two paths are the same. `outer` is the shorter path. */
static bool end_alike(const struct path *all, path_id inner, path_id outer, int length)
{
    for (; length > 0; length--, inner = all[inner].parent, outer = all[outer].parent)
        if (all[inner].name != all[outer].name)
            return false;
    return true;
}

path_id paths_child_collapsed(struct paths *paths, path_id parent, name_id name)
{
    const struct path *all = paths->items;
    path_id earlier = parent;
    for (int length = 1; earlier && length <= LONGEST_CYCLE; length++) {
        if (all[earlier].name == name && end_alike(all, parent, all[earlier].parent, length - 1))
            return earlier;
        earlier = all[earlier].parent;
    }
    return paths_child(paths, parent, name);
}

void paths_find_recursion(struct paths *paths, size_t name_count)
{
    if (paths->outer.count == paths->count)
        return;
    vector_extend_to(&paths->outer, paths->count);
    const struct path *all = paths->items;
    path_id *outer = paths->outer.items;
    SCOPED(free_guard) path_id *innermost = xcalloc(name_count, sizeof *innermost);

    // Depth first, without a stack.
    for (path_id path = all[PATH_ROOT].first_child; path;) {
        outer[path] = innermost[all[path].name];
        innermost[all[path].name] = path;
        path_id next = all[path].first_child;
        for (; !next && path; path = all[path].parent) {
            innermost[all[path].name] = outer[path];
            next = all[path].next_sibling;
        }
        path = next;
    }
}

void paths_list_names(const struct paths *paths, path_id path, struct u32_vector *ret)
{
    ret->count = 0;
    for (; path; path = paths->items[path].parent)
        vector_push(ret, paths->items[path].name);
}
