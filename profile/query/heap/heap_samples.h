// The heap's measures as samples, so that every view takes them as it takes any others.
#pragma once

#include "profile/heap.h"

/** A zeroed one is empty. */
struct heap_samples {
    struct samples samples;
    /** The block of each. */
    struct block_log blocks;
};

void heap_samples_deinit(struct heap_samples *heap);

/**
 * Replaces the content of `heap` with samples of the measure `id`. Each has the time of its
 * allocation, or the start of the chosen time if it is older.
 */
void heap_samples_find(struct heap_samples *heap, const struct profile *profile, measure_id id,
                       struct heap_choice choice);

/** What chance adds to the variance of a sum that has this sample. It errs on the high side. */
static inline double heap_sample_variance(const struct heap_samples *heap,
                                          const struct profile_sample *sample)
{
    double weight = (double)sample->weight;
    return weight * weight * block_uncertainty(&heap->blocks.items[sample - heap->samples.items]);
}

/** What an estimate with that variance is off by less than, 19 times in 20. */
uint64_t margin_of_variance(double variance);

/** Whether a function only hands a request for memory on, so that its caller is who allocates. */
bool is_allocator_function(const char *name);
