#include "profile/query/tables/hotspots.h"

#include "base/alloc.h"

const char *const hotspot_order_names[HOTSPOT_ORDER_COUNT] = {
    [BY_SELF] = "self",   [BY_TOTAL] = "total", [BY_NAME] = "name",       [BY_MODULE] = "module",
    [BY_CALLS] = "calls", [BY_MEAN] = "mean",   [BY_LONGEST] = "longest",
};

struct ordering {
    const struct names *names;
    enum hotspot_order order;
    const struct column *column;
};

static int compare_hotspots(const void *left, const void *right, void *context)
{
    const struct hotspot *a = left, *b = right;
    const struct ordering *ordering = context;
    const struct names *names = ordering->names;
    int result = 0;
    if (ordering->order == BY_MODULE)
        result = strcmp(name_module(names, a->name), name_module(names, b->name));
    if (ordering->column) {
        struct figures of_a = hotspot_figures(a), of_b = hotspot_figures(b);
        result = COMPARE(ordering->column->figure(&of_b), ordering->column->figure(&of_a));
    }
    if (!result && ordering->order != BY_NAME)
        result = a->weights.self != b->weights.self ? COMPARE(b->weights.self, a->weights.self)
                                                    : COMPARE(b->weights.total, a->weights.total);
    return result ? result : strcmp(name_text(names, a->name), name_text(names, b->name));
}

void hotspots_sort(struct hotspots *hotspots, const struct names *names, enum hotspot_order order)
{
    if (hotspots->count)
        qsort_r(hotspots->items, hotspots->count, sizeof *hotspots->items, compare_hotspots,
                &(struct ordering){ names, order, column_sorted_by(order) });
}

static void list_sums(const struct query *query, const struct weights *sums,
                      const struct call_stats *calls, struct hotspots *ret)
{
    ret->count = 0;
    for (name_id name = 1; name < query->names.all.count; name++)
        if (sums[name].total)
            vector_push(ret, (struct hotspot){ name, sums[name], calls[name] });
}

struct weights *query_name_weights(struct query *query)
{
    paths_find_recursion(&query->paths, query->names.all.count);
    struct weights *sums = xcalloc(query->names.all.count, sizeof *sums);
    for (path_id path = 1; path < query->weights.count; path++) {
        if (!query->weights.items[path].total)
            continue;
        struct weights *sum = &sums[query->paths.items[path].name];
        sum->self += query->weights.items[path].self;
        sum->total += query->paths.outer.items[path] ? 0 : query->weights.items[path].total;
    }
    return sums;
}

struct call_stats *query_name_calls(const struct query *query)
{
    struct call_stats *sums = xcalloc(query->names.all.count, sizeof *sums);
    for (path_id path = 1; path < query->calls.count; path++)
        call_stats_add(&sums[query->paths.items[path].name], query->calls.items[path]);
    return sums;
}

name_id query_hottest_function(struct query *query)
{
    SCOPED(free_guard) struct weights *sums = query_name_weights(query);
    name_id hottest = NO_NAME;
    for (name_id name = 1; name < query->names.all.count; name++)
        hottest = sums[name].self > sums[hottest].self ? name : hottest;
    return hottest;
}

void query_hotspots(struct query *query, struct hotspots *ret)
{
    SCOPED(free_guard) struct weights *sums = query_name_weights(query);
    SCOPED(free_guard) struct call_stats *calls = query_name_calls(query);
    list_sums(query, sums, calls, ret);
}

/** Sums the calls to `name` by their callers, or those from it by their callees. */
static void list_neighbours(const struct query *query, name_id name, bool wants_callers,
                            struct hotspots *ret)
{
    // A tree of those calls alone, under the neighbours' names, tells where one comes again.
    SCOPED(paths_deinit) struct paths tree;
    paths_init(&tree);
    SCOPED(vector_guard) struct u32_vector origins = { 0 };
    SCOPED(free_guard) path_id *nearest = xcalloc(query->weights.count, sizeof *nearest);
    const struct path *paths = query->paths.items;
    for (path_id path = 1; path < query->weights.count; path++) {
        path_id parent = paths[path].parent;
        name_id caller = paths[parent].name, callee = paths[path].name;
        nearest[path] = nearest[parent];
        if ((wants_callers ? callee : caller) == name && parent && query->weights.items[path].total) {
            nearest[path] = paths_add(&tree, nearest[parent], wants_callers ? caller : callee);
            vector_push(&origins, path);
        }
    }
    paths_find_recursion(&tree, query->names.all.count);

    SCOPED(free_guard) struct weights *sums = xcalloc(query->names.all.count, sizeof *sums);
    SCOPED(free_guard) struct call_stats *calls = xcalloc(query->names.all.count, sizeof *calls);
    vector_for_each (path, &origins) {
        name_id neighbour = tree.items[nearest[*path]].name;
        struct weights weights = query->weights.items[*path];
        call_stats_add(&calls[neighbour], query_calls(query, *path));
        sums[neighbour].self += weights.self;
        sums[neighbour].total += tree.outer.items[nearest[*path]] ? 0 : weights.total;
    }
    list_sums(query, sums, calls, ret);
    hotspots_sort(ret, &query->names, BY_TOTAL);
}

void query_callers(struct query *query, name_id name, struct hotspots *ret)
{
    list_neighbours(query, name, true, ret);
}

void query_callees(struct query *query, name_id name, struct hotspots *ret)
{
    list_neighbours(query, name, false, ret);
}
