#include "profile/query/sample_counts.h"

#include "profile/query/heap/heap_samples.h"

static void count_by_weight(struct sample_counts *counts, const struct profile *profile,
                            const struct measure *measure)
{
    uint64_t weights[STACK_KIND_COUNT] = { 0 };
    vector_for_each (sample, &profile->samples)
        weights[sample->kind] += sample->measure == measure->id ? sample->weight : 0;
    counts->samples = whole_count(measure, counts->weight);
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        counts->by_kind[kind] = whole_count(measure, weights[kind]);
}

static void count_calls(struct sample_counts *counts, const struct profile *profile)
{
    vector_extend_to(&counts->calls_by_leaf, profile->frames.count);
    vector_for_each (sum, &profile->call_sums) {
        frame_id leaf = profile->stacks.items[sum->stack].frame;
        counts->samples += sum->stats.calls;
        counts->by_kind[STACK_KIND_COMPLETE] += sum->stats.calls;
        counts->weight += sum->self;
        counts->by_leaf.items[leaf] += sum->self;
        call_stats_add(&counts->calls_by_leaf.items[leaf], sum->stats);
    }
}

/** `depths` is by stack id, and grows as needed. */
static bool is_too_deep(const struct profile *profile, stack_id stack, struct u32_vector *depths)
{
    if (stack <= DEEPEST_WALK) // each of its callers has a lower id
        return false;
    size_t id = MAX(depths->count, STACK_ROOT + 1);
    vector_extend_to(depths, (size_t)stack + 1);
    for (; id <= stack; id++)
        depths->items[id] = depths->items[profile->stacks.items[id].parent] + 1;
    return depths->items[stack] > DEEPEST_WALK;
}

void sample_counts_add(struct sample_counts *counts, const struct profile *profile, size_t first)
{
    struct measure measure = measure_of(profile, counts->measure);
    vector_extend_to(&counts->by_leaf, profile->frames.count);
    SCOPED(heap_samples_deinit) struct heap_samples heap = { 0 };
    const struct samples *samples =
        measure.kind == MEASURE_HEAP ? &heap.samples : &profile->samples;
    if (measure.kind == MEASURE_HEAP)
        heap_samples_find(&heap, profile, measure.id,
                          (struct heap_choice){ .measure = heap_measure_of(profile, measure.id) });
    SCOPED(vector_guard) struct u32_vector depths = { 0 };
    for (size_t i = first; i < samples->count; i++) {
        const struct profile_sample *sample = &samples->items[i];
        counts->by_measure[sample->measure] += sample->weight;
        if (sample->measure != measure.id)
            continue;
        counts->samples++;
        counts->weight += sample->weight;
        if (profile_thread_is_idle(profile, &profile->threads.items[sample->thread]))
            counts->idle_weight += sample->weight;
        counts->by_kind[sample->kind]++;
        if (sample->kind == STACK_KIND_TRUNCATED)
            counts->too_deep += is_too_deep(profile, sample->stack, &depths);
        counts->by_leaf.items[profile->stacks.items[sample->stack].frame] += sample->weight;
    }
    if (measure.kind == MEASURE_COUNTS)
        count_by_weight(counts, profile, &measure);
    if (measure.kind == MEASURE_CALLS && !first)
        count_calls(counts, profile);
}

struct sample_counts count_samples(const struct profile *profile, measure_id measure)
{
    struct sample_counts counts = { .measure = measure };
    sample_counts_add(&counts, profile, 0);
    return counts;
}

void sample_counts_deinit(struct sample_counts *counts)
{
    vector_deinit(&counts->by_leaf);
    vector_deinit(&counts->calls_by_leaf);
}
