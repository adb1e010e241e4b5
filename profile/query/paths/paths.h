// Call paths by name: the tree that stacks make once their addresses are forgotten.
#pragma once

#include "profile/query/names/names.h"

/** A parent has a lower id than its children. */
typedef uint32_t path_id;

/** The empty path. As a child or a sibling, it means none. */
enum {
    PATH_ROOT
};

/** In names. Recursion through more is not collapsed. */
#define LONGEST_CYCLE 32

struct path {
    path_id parent;
    name_id name;
    path_id first_child;
    path_id next_sibling;
};

struct paths {
    VECTOR_FIELDS(struct path);
    /** All but first children. Most paths are links of a chain, and so never touch it. */
    struct id_index later_children;
    /** By path, after paths_find_recursion(): whether its last name is further out too. */
    struct byte_vector recurs;
    /** A cache for paths_child_collapsed(). */
    struct lineage *lineages;
};

void paths_init(struct paths *paths);
void paths_deinit(struct paths *paths);
/** Drops all but the root, and keeps the memory. */
void paths_clear(struct paths *paths);

/** Adds a path even if it has one like it, a double. paths_child() may not find it. */
static inline path_id paths_add(struct paths *paths, path_id parent, name_id name)
{
    path_id first = paths->items[parent].first_child, added = (path_id)paths->count;
    path_id *link = first ? &paths->items[first].next_sibling : &paths->items[parent].first_child;
    struct path path = { parent, name, PATH_ROOT, *link };
    *link = added;
    vector_push(paths, path);
    return added;
}

/** The path of a call from `parent` to `name`, added if it is new. */
path_id paths_child(struct paths *paths, path_id parent, name_id name);
/**
 * Likewise, but a cycle of calls that repeats at once is kept only once: a;a is a, and a;b;a;b is
 * a;b. So a path keeps all of its names, its last name, and only calls that really were made.
 */
path_id paths_child_collapsed(struct paths *paths, path_id parent, name_id name);

/** Starts to load what a search for that child will need. */
void paths_prefetch(const struct paths *paths, path_id parent, name_id name);

/** Brings `recurs` up to date. */
void paths_find_recursion(struct paths *paths, size_t name_count);
/** Replaces the content of `ret` with the path's names, the innermost first. */
void paths_list_names(const struct paths *paths, path_id path, struct u32_vector *ret);

/** Of a tree's node, in a depth-first walk. */
struct tree_turn {
    uint32_t own;
    /** So many turns after it are of the nodes under it. */
    uint32_t below;
};

/** By id, for a vector whose items each have a `parent` with a lower id. The caller frees it. */
#define TURNS_OF(tree)                                                                             \
    find_turns(&(tree)->items->parent, sizeof *(tree)->items / sizeof(uint32_t), (tree)->count)
struct tree_turn *find_turns(const uint32_t *first_parent, size_t stride, size_t count);

#define path_for_each_child(child, paths, path)                                                    \
    for (path_id child = (paths)->items[path].first_child; child;                                  \
         (child) = (paths)->items[child].next_sibling)
