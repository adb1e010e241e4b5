#include "profile/query/tables/folded.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "profile/query/gaps.h"

int folded_compare(const void *left, const void *right)
{
    const struct folded_stack *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->path, b->path);
}

static struct folded_stack *intern_stack(struct folded_stacks *stacks, struct id_index *index,
                                         name_id thread, path_id path)
{
    uint64_t hash = hash_u64((uint64_t)thread << 32 | path);
    id_index_for_each_match (id, index, hash)
        if (stacks->items[id].thread == thread && stacks->items[id].path == path)
            return &stacks->items[id];
    id_index_add(index, hash, stacks->count);
    vector_push(stacks, (struct folded_stack){ .thread = thread, .path = path });
    return &vector_last(stacks);
}

static void fold_calls(struct query *query, const name_id *thread_names, struct id_index *index,
                       struct folded_stacks *ret)
{
    vector_for_each (sum, query->sums) {
        path_id path = query_path(query, sum->stack);
        if (sum->stats.calls && query->admitted_threads.items[sum->thread] &&
            query_path_passes(query, path))
            intern_stack(ret, index, thread_names[sum->thread], path)->count += sum->stats.calls;
    }
    vector_sort(ret, folded_compare);
}

name_id folded_thread(struct query *query, const struct profile_thread *thread)
{
    if (!thread->name && !profile_has_times(query->profile))
        return NO_NAME;
    return names_intern(&query->names, thread_name(query->profile, thread));
}

void query_folded(struct query *query, struct folded_stacks *ret)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) name_id *thread_names = xcalloc(profile->threads.count, sizeof(name_id));
    for (thread_id id = 0; id < profile->threads.count; id++)
        thread_names[id] = folded_thread(query, &profile->threads.items[id]);
    const struct measure *measure = &query->measure;
    bool by_weight =
        query->filter->wall || measure->kind != MEASURE_INSTANTS || measure->unit == UNIT_BYTES;

    ret->count = 0;
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    if (query->filter->count_calls && query_has_call_counts(query)) {
        fold_calls(query, thread_names, &index, ret);
        return;
    }
    const struct samples *samples = query_samples(query);
    vector_for_each (sample, samples) {
        struct kept kept = query_keep(query, sample);
        if (kept.path)
            intern_stack(ret, &index, thread_names[sample->thread], kept.path)->count +=
                by_weight ? kept.weight : periods_of_sample(profile, measure, sample);
    }
    if (query->filter->wall)
        vector_for_each (stack, ret)
            stack->count = MAX((stack->count + NS_PER_US / 2) / NS_PER_US, 1);
    vector_sort(ret, folded_compare);
}

uint64_t folded_sum(const struct folded_stacks *stacks)
{
    uint64_t sum = 0;
    vector_for_each (stack, stacks)
        sum += stack->count;
    return sum;
}
