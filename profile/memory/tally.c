#include "profile/memory/tally.h"

#include "base/hash.h"

/** This many give each function's share to about a percent. */
#define THINNED_STACKS 2048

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
