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
        struct weights *sum = &sums[query->paths.items[path].name];
        sum->self += query->weights.items[path].self;
        sum->total += query->paths.recurs.items[path] ? 0 : query->weights.items[path].total;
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

uint64_t *query_heap_margins(struct query *query)
{
    if (query->measure.kind != MEASURE_HEAP)
        return NULL;
    SCOPED(free_guard) double *variances = xcalloc(query->names.all.count, sizeof *variances);
    vector_for_each (sample, &query->heap.samples) {
        path_id path = query_keep(query, sample).path;
        if (path) {
            variances[query->paths.items[path].name] += heap_sample_variance(&query->heap, sample);
            variances[NO_NAME] += heap_sample_variance(&query->heap, sample);
        }
    }
    if (variances[NO_NAME] == 0)
        return NULL;
    uint64_t *margins = xcalloc(query->names.all.count, sizeof *margins);
    for (name_id name = 0; name < query->names.all.count; name++)
        margins[name] = margin_of_variance(variances[name]);
    return margins;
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

/** A tree of the calls to one function, or from it, alone. It tells where one comes again. */
struct neighbours {
    const struct query *query;
    /** Its names are those of the callers, or of the callees. */
    struct paths tree;
    /** For each of its paths but the root, the query's. */
    struct u32_vector calls;
    /** By path of the query: 0, or the last of the tree's that it leads through, plus one. */
    path_id *last_call;
};

static struct neighbours begin_neighbours(const struct query *query)
{
    struct neighbours neighbours = { query,
                                     .last_call = xcalloc(query->paths.count, sizeof(path_id)) };
    paths_init(&neighbours.tree);
    neighbours.last_call[PATH_ROOT] = PATH_ROOT + 1;
    return neighbours;
}

/** The calls further out must have been added. */
static void add_call(struct neighbours *neighbours, path_id path, name_id neighbour)
{
    if (!query_weights(neighbours->query, path).total)
        return;
    const struct path *all = neighbours->query->paths.items;
    path_id *last_call = neighbours->last_call, known = path;
    while (!last_call[known])
        known = all[known].parent;
    for (path_id between = path; between != known; between = all[between].parent)
        last_call[between] = last_call[known];
    last_call[path] = paths_add(&neighbours->tree, last_call[known] - 1, neighbour) + 1;
    vector_push(&neighbours->calls, path);
}

static void end_neighbours(struct neighbours *neighbours, struct hotspots *ret)
{
    const struct query *query = neighbours->query;
    struct paths *tree = &neighbours->tree;
    paths_find_recursion(tree, query->names.all.count);
    SCOPED(free_guard) struct weights *sums = xcalloc(query->names.all.count, sizeof *sums);
    SCOPED(free_guard) struct call_stats *calls = xcalloc(query->names.all.count, sizeof *calls);
    for (size_t i = 0; i < neighbours->calls.count; i++) {
        name_id name = tree->items[i + 1].name;
        struct weights weights = query_weights(query, neighbours->calls.items[i]);
        call_stats_add(&calls[name], query_calls(query, neighbours->calls.items[i]));
        sums[name].self += weights.self;
        sums[name].total += tree->recurs.items[i + 1] ? 0 : weights.total;
    }
    list_sums(query, sums, calls, ret);
    hotspots_sort(ret, &query->names, BY_TOTAL);
    paths_deinit(tree);
    vector_deinit(&neighbours->calls);
    free(neighbours->last_call);
}

void query_callers(struct query *query, name_id name, struct hotspots *ret)
{
    struct neighbours callers = begin_neighbours(query);
    const struct path *all = query->paths.items;
    for (path_id path = 1; path < query->weights.count; path++)
        if (all[path].name == name)
            add_call(&callers, path, all[all[path].parent].name);
    end_neighbours(&callers, ret);
}

void query_callees(struct query *query, name_id name, struct hotspots *ret)
{
    struct neighbours callees = begin_neighbours(query);
    const struct path *all = query->paths.items;
    for (path_id path = 1; path < query->weights.count; path++)
        if (all[path].name == name)
            path_for_each_child (child, &query->paths, path)
                add_call(&callees, child, all[child].name);
    end_neighbours(&callees, ret);
}
