#include "profile/live/tally.h"

#include "profile/memory/thinning.h"

/** This many give each function's share to about a percent. */
#define THINNED_STACKS 2048

void tally_add(struct tally *tally, const struct profile *profile)
{
    sample_counts_add(&tally->counts, profile, 0);
    vector_extend_to(&tally->weights, profile->stacks.count);
    vector_extend_to(&tally->is_recent, profile->stacks.count);
    if (profile_has_wall_time(profile))
        vector_extend_to(&tally->intervals, profile->stacks.count);
    vector_for_each (sample, &profile->samples) {
        tally->is_recent.items[sample->stack] = true;
        if (sample->measure == tally->counts.measure)
            tally->weights.items[sample->stack] += sample->weight;
        else if (fills_wall_time(profile, sample))
            tally->intervals.items[sample->stack] += sample->weight;
    }
}

static void copy_weighed_rows(struct tally *tally, struct u64_vector *weights,
                              struct copier *copier, bool keeps_recent)
{
    SCOPED(vector_guard) struct samples old = { 0 };
    for (stack_id stack = 0; stack < weights->count; stack++) {
        uint64_t *weight = &weights->items[stack];
        if (keeps_recent && tally->is_recent.items[stack]) {
            copy_stack(copier, stack);
        } else if (*weight) {
            vector_push(&old, { .weight = *weight, .stack = stack });
            *weight = 0;
        }
    }
    size_t count = old.count;
    tally->is_thinned |= thin_samples(&old, count, THINNED_STACKS) < count;
    vector_for_each (sample, &old) {
        copy_stack(copier, sample->stack);
        weights->items[sample->stack] = sample->weight;
    }
}

void tally_copy_rows(struct tally *tally, struct copier *copier, bool keeps_recent)
{
    copy_weighed_rows(tally, &tally->weights, copier, keeps_recent);
    copy_weighed_rows(tally, &tally->intervals, copier, keeps_recent);
}

void tally_follow(struct tally *tally, const struct renumbering *renumbering)
{
    renumber_weights(renumbering, ROWS(stacks), &tally->weights);
    if (tally->intervals.count)
        renumber_weights(renumbering, ROWS(stacks), &tally->intervals);
    renumber_weights(renumbering, ROWS(frames), &tally->counts.by_leaf);
    vector_for_each (new_id, &renumbering->tables[ROWS(threads)])
        tally->counts.lacks_threads |= !*new_id;
    tally->is_recent.count = 0;
    vector_extend_to(&tally->is_recent, MAX(tally->weights.count, tally->intervals.count));
}

void tally_deinit(struct tally *tally)
{
    sample_counts_deinit(&tally->counts);
    vector_deinit(&tally->weights);
    vector_deinit(&tally->intervals);
    vector_deinit(&tally->is_recent);
}
