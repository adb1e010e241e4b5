#include "profile/memory/thinning.h"

#include "base/hash.h"

/** `run` becomes one of the two, drawn by weight, and gets the weight of both. */
static void merge(struct profile_sample *run, struct profile_sample sample, uint64_t draw)
{
    uint64_t weight = run->weight + sample.weight;
    if (weight && draw % weight < sample.weight)
        *run = sample;
    run->weight = weight;
}

size_t thin_samples(struct samples *samples, size_t count, size_t target)
{
    if (count <= target)
        return count;
    uint64_t totals[PROFILE_MAX_MEASURES] = { 0 };
    for (size_t i = 0; i < count; i++)
        totals[samples->items[i].measure] += samples->items[i].weight;
    size_t measures = 0;
    for (measure_id measure = 0; measure < PROFILE_MAX_MEASURES; measure++)
        measures += totals[measure] > 0;
    size_t target_of_each = MAX(target / MAX(measures, 1), 1);

    struct profile_sample *runs[PROFILE_MAX_MEASURES][SAMPLE_STATE_COUNT] = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct profile_sample sample = samples->items[i];
        struct profile_sample **run = &runs[sample.measure][sample.state];
        // Heavy ones come from earlier rounds and stay, so all of the past has one resolution.
        uint64_t heavy = totals[sample.measure] / target_of_each + 1;
        if (sample.weight >= heavy) {
            samples->items[kept++] = sample;
        } else if (!*run || (*run)->weight >= heavy) {
            samples->items[kept] = sample;
            *run = &samples->items[kept++];
        } else {
            merge(*run, sample, hash_combine(totals[sample.measure], i));
        }
    }
    vector_erase(samples, kept, count - kept);
    return kept;
}
