#include "profile/query/tables/ancestry.h"

#include "base/alloc.h"

/** A stable counting sort of `count` paths, by keys that are at most `highest`. */
static void sort_paths(const path_id *from, size_t count, const uint32_t *keys, uint32_t highest,
                       path_id *to)
{
    SCOPED(free_guard) uint32_t *starts = xcalloc((size_t)highest + 2, sizeof *starts);
    for (size_t path = 0; path < count; path++)
        starts[keys[path] + 1]++;
    for (size_t key = 0; key < highest; key++)
        starts[key + 1] += starts[key];
    for (size_t i = 0; i < count; i++)
        to[starts[keys[from[i]]]++] = from[i];
}

/** By prefix doubling, as for a suffix array: each round ranks by twice as many names. */
static uint32_t *rank_paths(const struct paths *paths, uint32_t deepest)
{
    size_t count = paths->count;
    uint32_t *ranks = xcalloc(count, sizeof *ranks), highest = 0;
    SCOPED(free_guard) path_id *above = xcalloc(count, sizeof *above);
    SCOPED(free_guard) uint32_t *ranks_above = xcalloc(count, sizeof *ranks_above);
    SCOPED(free_guard) path_id *order = xcalloc(count, sizeof *order);
    SCOPED(free_guard) path_id *half_sorted = xcalloc(count, sizeof *half_sorted);
    for (path_id path = 1; path < count; path++) {
        ranks[path] = paths->items[path].name + 1;
        highest = MAX(highest, ranks[path]);
        above[path] = paths->items[path].parent;
        order[path] = path;
    }
    for (size_t names = 1; names < deepest; names *= 2) {
        for (size_t path = count - 1; path > PATH_ROOT; path--) {
            ranks_above[path] = ranks[above[path]];
            above[path] = above[above[path]];
        }
        sort_paths(order, count, ranks_above, highest, half_sorted);
        sort_paths(half_sorted, count, ranks, highest, order);
        highest = 0;
        for (uint64_t i = 0, last = 0; i < count; i++) {
            uint64_t both = (uint64_t)ranks[order[i]] << 32 | ranks_above[order[i]];
            highest += both != last;
            ranks[order[i]] = highest;
            last = both;
        }
    }
    return ranks;
}

void ancestry_init(struct ancestry *ancestry, const struct paths *paths)
{
    uint32_t *depths = xcalloc(paths->count, sizeof *depths), deepest = 0;
    path_id *jumps = xcalloc(paths->count, sizeof *jumps);
    for (path_id path = 1; path < paths->count; path++) {
        path_id parent = paths->items[path].parent, far = jumps[parent];
        depths[path] = depths[parent] + 1;
        deepest = MAX(deepest, depths[path]);
        // Two jumps of one length make one of twice that, as in skew-binary numbers.
        bool joins = depths[parent] - depths[far] == depths[far] - depths[jumps[far]];
        jumps[path] = joins ? jumps[far] : parent;
    }
    *ancestry = (struct ancestry){ rank_paths(paths, deepest), depths, jumps };
}

void ancestry_deinit(struct ancestry *ancestry)
{
    free(ancestry->ranks);
    free(ancestry->depths);
    free(ancestry->jumps);
    *ancestry = (struct ancestry){ 0 };
}

path_id ancestry_up(const struct ancestry *ancestry, const struct paths *paths, path_id path,
                    uint32_t steps)
{
    uint32_t depth = ancestry->depths[path] - steps;
    while (ancestry->depths[path] > depth) {
        path_id far = ancestry->jumps[path];
        path = ancestry->depths[far] >= depth ? far : paths->items[path].parent;
    }
    return path;
}
