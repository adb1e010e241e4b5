#include "profile/query/sample_counts.h"

static void count_by_weight(struct sample_counts *counts, const struct profile *profile)
{
    uint64_t weights[STACK_KIND_COUNT] = { 0 };
    vector_for_each (sample, &profile->samples)
        weights[sample->kind] += sample->weight;
    counts->samples = whole_count(profile, counts->weight);
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        counts->by_kind[kind] = whole_count(profile, weights[kind]);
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

void sample_counts_add(struct sample_counts *counts, const struct profile *profile, size_t first)
{
    vector_extend_to(&counts->by_leaf, profile->frames.count);
    for (size_t i = first; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (sample->state != SAMPLE_TAKEN)
            continue;
        counts->samples++;
        counts->weight += sample->weight;
        if (profile_thread_is_idle(profile, &profile->threads.items[sample->thread]))
            counts->idle_weight += sample->weight;
        counts->by_kind[sample->kind]++;
        counts->by_leaf.items[profile->stacks.items[sample->stack].frame] += sample->weight;
    }
    if (!profile_has_times(profile))
        count_by_weight(counts, profile);
    if (profile_is_trace(profile) && !first)
        count_calls(counts, profile);
}

void sample_counts_deinit(struct sample_counts *counts)
{
    vector_deinit(&counts->by_leaf);
    vector_deinit(&counts->calls_by_leaf);
}
