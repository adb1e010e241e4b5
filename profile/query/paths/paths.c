#include "profile/query/paths/paths.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    LINEAGE_COUNT = 8191,
};

/** The low halves of a path's last names, the innermost first. */
struct lineage {
    uint16_t names[LONGEST_CYCLE];
    path_id path;
};

void paths_init(struct paths *paths)
{
    *paths = (struct paths){ 0 };
    vector_push(paths, (struct path){ 0 });
}

void paths_deinit(struct paths *paths)
{
    id_index_deinit(&paths->later_children);
    vector_deinit(&paths->recurs);
    free(paths->lineages);
    vector_deinit(paths);
}

void paths_clear(struct paths *paths)
{
    struct id_index *index = &paths->later_children;
    if (index->slots)
        memset(index->slots, 0, id_index_memory(index));
    index->count = 0;
    free(TAKE(paths->lineages));
    paths->count = paths->recurs.count = 0;
    vector_push(paths, (struct path){ 0 });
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

void paths_prefetch(const struct paths *paths, path_id parent, name_id name)
{
    const struct id_index *index = &paths->later_children;
    if (index->slots)
        __builtin_prefetch(&index->slots[secret_hash(parent, name) & index->mask]);
}

/** Those that have no children yet share a place, so that a new chain displaces nothing. */
static const struct lineage *lineage_of(struct paths *paths, path_id path)
{
    if (!paths->lineages)
        paths->lineages = xcalloc(LINEAGE_COUNT + 1, sizeof *paths->lineages);
    const struct path *all = paths->items;
    struct lineage *newest = &paths->lineages[LINEAGE_COUNT];
    struct lineage *own = all[path].first_child ? &paths->lineages[path % LINEAGE_COUNT] : newest;
    if (own->path == path)
        return own;
    path_id parent = all[path].parent;
    const struct lineage *outer =
        newest->path == parent ? newest : &paths->lineages[parent % LINEAGE_COUNT];
    if (outer->path == parent) {
        memmove(own->names + 1, outer->names, sizeof own->names - sizeof *own->names);
        own->names[0] = (uint16_t)all[path].name;
    } else {
        for (path_id i = 0, at = path; i < LONGEST_CYCLE; i++, at = all[at].parent)
            own->names[i] = (uint16_t)all[at].name;
    }
    own->path = path;
    return own;
}

static bool may_close_cycle(struct paths *paths, path_id parent, name_id name)
{
    const uint16_t *names = lineage_of(paths, parent)->names;
    uint16_t matches = 0;
    for (int i = 0; i < LONGEST_CYCLE; i++)
        matches += names[i] == (uint16_t)name;
    return matches;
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
    path_id earlier = may_close_cycle(paths, parent, name) ? parent : PATH_ROOT;
    for (int length = 1; earlier && length <= LONGEST_CYCLE; length++) {
        if (all[earlier].name == name && end_alike(all, parent, all[earlier].parent, length - 1))
            return earlier;
        earlier = all[earlier].parent;
    }
    return paths_child(paths, parent, name);
}

/** By counting: a walk along the links would wait for memory at each step. */
struct tree_turn *find_turns(const uint32_t *first_parent, size_t stride, size_t count)
{
    struct tree_turn *turns = xreallocarray(NULL, count, sizeof *turns);
    memset(turns, 0, count * sizeof *turns);
    for (size_t id = count - 1; id > 0; id--) {
        struct tree_turn *parent = &turns[first_parent[id * stride]];
        turns[id].own = parent->below; // for now, after its parent's
        parent->below += turns[id].below + 1;
    }
    for (size_t id = 1; id < count; id++)
        turns[id].own += turns[first_parent[id * stride]].own + 1;
    return turns;
}

void paths_find_recursion(struct paths *paths, size_t name_count)
{
    size_t count = paths->count;
    const struct path *all = paths->items;
    while (paths->recurs.count < count && all[paths->recurs.count].parent == PATH_ROOT)
        vector_push(&paths->recurs, false);
    if (paths->recurs.count == count)
        return;
    SCOPED(free_guard) struct tree_turn *turns = TURNS_OF(paths);
    SCOPED(free_guard) struct visit {
        name_id name;
        uint32_t last_below;
    } *visits = xreallocarray(NULL, count, sizeof *visits);
    for (size_t path = 1; path < count; path++)
        visits[turns[path].own] =
            (struct visit){ all[path].name, turns[path].own + turns[path].below };

    SCOPED(free_guard) uint32_t *open_until = xcalloc(name_count, sizeof *open_until);
    SCOPED(free_guard) bool *recurs = xcalloc(count, sizeof *recurs);
    for (size_t turn = 1; turn < count; turn++) {
        uint32_t *until = &open_until[visits[turn].name];
        recurs[turn] = turn <= *until;
        *until = MAX(*until, visits[turn].last_below);
    }
    vector_extend_to(&paths->recurs, count);
    uint8_t *by_path = paths->recurs.items;
    for (size_t path = 1; path < count; path++)
        by_path[path] = recurs[turns[path].own];
}

void paths_list_names(const struct paths *paths, path_id path, struct u32_vector *ret)
{
    ret->count = 0;
    for (; path; path = paths->items[path].parent)
        vector_push(ret, paths->items[path].name);
}
