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

static struct weights *begin_sums(struct query *query)
{
    paths_find_recursion(&query->paths, query->names.all.count);
    return xcalloc(query->names.all.count, sizeof(struct weights));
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
    struct weights *sums = begin_sums(query);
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

static name_id caller_of(const struct paths *paths, path_id path)
{
    return paths->items[paths->items[path].parent].name;
}

/** Adds the weight of the last call on `path`; its total only if that call is not further out. */
static void add_call(const struct query *query, path_id path, struct weights *sum,
                     struct call_stats *calls)
{
    const struct paths *paths = &query->paths;
    struct weights weights = query_weights(query, path);
    if (!weights.total)
        return;
    path_id outer = paths->outer.items[path];
    while (outer && caller_of(paths, outer) != caller_of(paths, path))
        outer = paths->outer.items[outer];
    call_stats_add(calls, query_calls(query, path));
    sum->self += weights.self;
    sum->total += outer ? 0 : weights.total;
}

void query_callers(struct query *query, name_id name, struct hotspots *ret)
{
    SCOPED(free_guard) struct weights *sums = begin_sums(query);
    SCOPED(free_guard) struct call_stats *calls = xcalloc(query->names.all.count, sizeof *calls);
    for (path_id path = 1; path < query->weights.count; path++) {
        if (query->paths.items[path].name != name)
            continue;
        name_id caller = caller_of(&query->paths, path);
        add_call(query, path, &sums[caller], &calls[caller]);
    }
    list_sums(query, sums, calls, ret);
    hotspots_sort(ret, &query->names, BY_TOTAL);
}

void query_callees(struct query *query, name_id name, struct hotspots *ret)
{
    SCOPED(free_guard) struct weights *sums = begin_sums(query);
    SCOPED(free_guard) struct call_stats *calls = xcalloc(query->names.all.count, sizeof *calls);
    for (path_id path = 1; path < query->weights.count; path++) {
        if (query->paths.items[path].name != name)
            continue;
        path_for_each_child (child, &query->paths, path) {
            name_id callee = query->paths.items[child].name;
            add_call(query, child, &sums[callee], &calls[callee]);
        }
    }
    list_sums(query, sums, calls, ret);
    hotspots_sort(ret, &query->names, BY_TOTAL);
}
