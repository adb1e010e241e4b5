#include "profile/query/tables/folded.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

int folded_compare(const void *left, const void *right)
{
    const struct folded_stack *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->path, b->path);
}

static struct folded_stack *intern_stack(struct folded_stacks *stacks, struct id_index *index,
                                         name_id thread, path_id path)
{
    uint64_t hash = secret_hash(thread, path);
    id_index_for_each_match (id, index, hash)
        if (stacks->items[id].thread == thread && stacks->items[id].path == path)
            return &stacks->items[id];
    id_index_add(index, hash, stacks->count);
    vector_push(stacks, (struct folded_stack){ .thread = thread, .path = path });
    return &vector_last(stacks);
}

name_id folded_thread(struct query *query, const struct profile_thread *thread)
{
    if (!thread->name && !profile_has_times(query->profile))
        return NO_NAME;
    return names_intern(&query->names, thread_name(query->profile, thread));
}

static void weigh_stacks(struct query *query, struct folded_stacks *ret)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) name_id *thread_names = xcalloc(profile->threads.count, sizeof(name_id));
    for (thread_id id = 0; id < profile->threads.count; id++)
        thread_names[id] = folded_thread(query, &profile->threads.items[id]);
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    if (query->filter->count_calls && query_has_call_counts(query)) {
        vector_for_each (sum, query->sums)
            if (sum->stats.calls && query_keeps_calls(query, sum))
                intern_stack(ret, &index, thread_names[sum->thread], query_path(query, sum->stack))
                    ->weight += sum->stats.calls;
        return;
    }
    const struct samples *samples = query_samples(query);
    vector_for_each (sample, samples) {
        struct kept kept = query_keep(query, sample);
        if (kept.path)
            intern_stack(ret, &index, thread_names[sample->thread], kept.path)->weight +=
                kept.weight;
    }
}

/** So many counts stand for so much weight. */
struct scale {
    uint64_t counts;
    uint64_t weight;
};

static struct scale scale_of(const struct query *query)
{
    const struct measure *measure = &query->measure;
    if (measure->kind != MEASURE_INSTANTS || measure->unit == UNIT_BYTES)
        return (struct scale){ 1, 1 };
    if (measure->unit == UNIT_NANOSECONDS && measure->hz)
        return (struct scale){ 1, MAX(measure->period_ns, 1) };
    if (measure->events_a_sample)
        return (struct scale){ 1, measure->events_a_sample };
    // The kernel has varied the period to keep to a rate, so 1 is the mean of those.
    struct scale all = { 0 };
    vector_for_each (sample, &query->profile->samples) {
        all.counts += sample->measure == measure->id;
        all.weight += sample->measure == measure->id ? sample->weight : 0;
    }
    return (struct scale){ all.counts, MAX(all.weight, 1) };
}

/**
 * By path: its place in an order that keeps each path together with those under it, and that
 * favours no name. The caller frees it.
 */
static uint32_t *rank_paths(const struct paths *paths)
{
    SCOPED(free_guard) uint32_t *sizes = xcalloc(paths->count, sizeof *sizes);
    for (size_t path = paths->count - 1; path > PATH_ROOT; path--)
        sizes[paths->items[path].parent] += ++sizes[path];
    // A path has the places from its `low` up to its `high`. Its callees take theirs off the ends.
    uint32_t *low = xcalloc(paths->count, sizeof *low);
    SCOPED(free_guard) uint32_t *high = xcalloc(paths->count, sizeof *high);
    high[PATH_ROOT] = sizes[PATH_ROOT];
    for (path_id path = 1; path < paths->count; path++) {
        path_id parent = paths->items[path].parent;
        if (hash_u64(path) >> 63) {
            low[path] = high[parent] -= sizes[path];
        } else {
            low[path] = low[parent];
            low[parent] += sizes[path];
        }
        high[path] = low[path] + sizes[path];
    }
    return low;
}

static int compare_ranks(const void *left, const void *right, void *ranks)
{
    const struct folded_stack *a = left, *b = right;
    const uint32_t *rank = ranks;
    return COMPARE(a->thread, b->thread) ?: COMPARE(rank[a->path], rank[b->path]);
}

/**
 * What one stack loses to rounding goes to the next. So the sum for a thread, or for all that is
 * under one of its paths, is off by less than 1.
 */
static void count_stacks(struct folded_stacks *stacks, const struct paths *paths,
                         struct scale scale)
{
    bool has_remainders = false;
    vector_for_each (stack, stacks)
        has_remainders |= scale.counts != 1 || stack->weight % scale.weight;
    if (has_remainders) {
        SCOPED(free_guard) uint32_t *ranks = rank_paths(paths);
        qsort_r(stacks->items, stacks->count, sizeof *stacks->items, compare_ranks, ranks);
    }
    __uint128_t carried = scale.weight / 2;
    struct folded_stack *heaviest = stacks->items;
    vector_for_each (stack, stacks) {
        carried += (__uint128_t)stack->weight * scale.counts;
        stack->count = (uint64_t)(carried / scale.weight);
        carried %= scale.weight;
        heaviest = stack->weight > heaviest->weight ? stack : heaviest;
    }
    if (stacks->count && !folded_sum(stacks))
        heaviest->count = 1;
}

void query_folded(struct query *query, struct folded_stacks *ret)
{
    ret->count = 0;
    weigh_stacks(query, ret);
    // A microsecond is far less than any sample.
    if (query->filter->wall || query->measure.is_off_cpu)
        vector_for_each (stack, ret)
            stack->count = MAX((stack->weight + NS_PER_US / 2) / NS_PER_US, 1);
    else
        count_stacks(ret, &query->paths, scale_of(query));
    vector_sort(ret, folded_compare);
}

uint64_t folded_weight(const struct folded_stacks *stacks)
{
    uint64_t sum = 0;
    vector_for_each (stack, stacks)
        sum += stack->weight;
    return sum;
}

uint64_t folded_sum(const struct folded_stacks *stacks)
{
    uint64_t sum = 0;
    vector_for_each (stack, stacks)
        sum += stack->count;
    return sum;
}
