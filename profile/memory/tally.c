#include "profile/memory/tally.h"

#include "base/hash.h"

/** This many give each function's share to about a percent. */
#define THINNED_STACKS 2048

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

void tally_add(struct tally *tally, const struct profile *profile)
{
    sample_counts_add(&tally->counts, profile, 0);
    vector_extend_to(&tally->weights, profile->stacks.count);
    vector_extend_to(&tally->is_recent, profile->stacks.count);
    vector_for_each (sample, &profile->samples) {
        tally->is_recent.items[sample->stack] = true;
        if (sample->state == SAMPLE_TAKEN)
            tally->weights.items[sample->stack] += sample->weight;
    }
}

/** Gives the weight of each run of old and light stacks to one of them, drawn by weight. */
static void thin_out(struct tally *tally)
{
    uint64_t *weights = tally->weights.items;
    uint64_t old_weight = 0;
    size_t count = 0;
    for (stack_id stack = 0; stack < tally->weights.count; stack++) {
        old_weight += tally->is_recent.items[stack] ? 0 : weights[stack];
        count += !tally->is_recent.items[stack] && weights[stack];
    }
    if (count <= THINNED_STACKS)
        return;
    uint64_t heavy = old_weight / THINNED_STACKS + 1, *run = NULL;
    for (stack_id stack = 0; stack < tally->weights.count; stack++) {
        uint64_t own = weights[stack];
        if (!own || own >= heavy || tally->is_recent.items[stack])
            continue;
        if (!run || *run >= heavy) {
            run = &weights[stack];
            continue;
        }
        uint64_t sum = *run + own;
        *run = weights[stack] = 0;
        if (hash_combine(heavy, stack) % sum < own)
            run = &weights[stack];
        *run = sum;
        tally->is_thinned = true;
    }
}

void tally_copy_rows(struct tally *tally, struct copier *copier, bool keeps_recent)
{
    if (!keeps_recent)
        vector_for_each (is_recent, &tally->is_recent)
            *is_recent = false;
    thin_out(tally);
    SCOPED(vector_guard) struct u64_vector old = tally->weights;
    tally->weights = (struct u64_vector){ 0 };
    for (stack_id stack = 0; stack < old.count; stack++) {
        if (!old.items[stack] && !tally->is_recent.items[stack])
            continue;
        stack_id copy = copy_stack(copier, stack);
        vector_extend_to(&tally->weights, (size_t)copy + 1);
        tally->weights.items[copy] = old.items[stack];
    }
    vector_deinit(&tally->is_recent);
    vector_deinit(&tally->counts.by_leaf);
}

void tally_deinit(struct tally *tally)
{
    sample_counts_deinit(&tally->counts);
    vector_deinit(&tally->weights);
    vector_deinit(&tally->is_recent);
}
