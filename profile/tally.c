#include "profile/tally.h"

void sample_counts_add(struct sample_counts *counts, const struct profile *profile, size_t first)
{
    vector_extend_to(&counts->by_leaf, profile->frames.count);
    for (size_t i = first; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (sample->state != SAMPLE_TAKEN)
            continue;
        counts->samples++;
        counts->weight += sample->weight;
        counts->by_kind[sample->kind]++;
        counts->by_leaf.items[profile->stacks.items[sample->stack].frame] += sample->weight;
    }
}

void sample_counts_deinit(struct sample_counts *counts)
{
    vector_deinit(&counts->by_leaf);
}

void tally_add(struct tally *tally, const struct profile *profile)
{
    sample_counts_add(&tally->counts, profile, 0);
    vector_extend_to(&tally->weights, profile->stacks.count);
    vector_for_each (sample, &profile->samples)
        if (sample->state == SAMPLE_TAKEN)
            tally->weights.items[sample->stack] += sample->weight;
}

void tally_deinit(struct tally *tally)
{
    sample_counts_deinit(&tally->counts);
    vector_deinit(&tally->weights);
}
