#include "profile/live/tally.h"

#include "profile/heap.h"
#include "profile/memory/thinning.h"

/** This many give each function's share to about a percent. */
#define THINNED_STACKS 2048
/** Fewer stay if they are so deep and so unlike that they would take more rows than this. */
#define THINNED_ROWS (1 << 18)

static void add_blocks(struct tally *tally, const struct profile *profile)
{
    struct heap_tally *heap = &tally->heap;
    vector_extend_to(&heap->allocated, profile->stacks.count);
    vector_extend_to(&heap->live, profile->stacks.count);
    vector_extend_to(&heap->abandoned, profile->stacks.count);
    vector_for_each (block, &profile->blocks) {
        uint64_t bytes = block_bytes(block);
        uint64_t growth = block_begins(block) ? bytes : block_ends(block) ? -bytes : 0;
        tally->is_recent.items[block->stack] = true;
        heap->live.items[block->stack] += growth;
        heap->live_bytes += growth;
        heap->peak = MAX(heap->peak, heap->live_bytes);
        if (block->change == BLOCK_ABANDONED)
            heap->abandoned.items[block->stack] += bytes;
        if (block_is_allocated(block)) {
            heap->allocated.items[block->stack] += bytes;
            heap->bytes += bytes;
            heap->allocations += block_count(block);
        }
    }
}

void tally_add(struct tally *tally, const struct profile *profile)
{
    sample_counts_add(&tally->counts, profile, 0);
    vector_extend_to(&tally->weights, profile->stacks.count);
    vector_extend_to(&tally->is_recent, profile->stacks.count);
    if (profile_has_wall_time(profile))
        vector_extend_to(&tally->intervals, profile->stacks.count);
    if (profile->blocks.count)
        add_blocks(tally, profile);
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
    thin_samples(&old, count, THINNED_STACKS);
    thin_to_stacks(&old, old.count, &copier->from->stacks, THINNED_ROWS);
    tally->is_thinned |= old.count < count;
    vector_for_each (sample, &old) {
        copy_stack(copier, sample->stack);
        weights->items[sample->stack] = sample->weight;
    }
}

void tally_copy_rows(struct tally *tally, struct copier *copier, bool keeps_recent)
{
    copy_weighed_rows(tally, &tally->weights, copier, keeps_recent);
    copy_weighed_rows(tally, &tally->intervals, copier, keeps_recent);
    copy_weighed_rows(tally, &tally->heap.allocated, copier, keeps_recent);
    copy_weighed_rows(tally, &tally->heap.abandoned, copier, keeps_recent);
    for (stack_id stack = 0; stack < tally->heap.live.count; stack++)
        if (tally->heap.live.items[stack])
            copy_stack(copier, stack);
}

void tally_follow(struct tally *tally, const struct renumbering *renumbering)
{
    struct u64_vector *by_stack[] = { &tally->weights, &tally->intervals, &tally->heap.allocated,
                                      &tally->heap.live, &tally->heap.abandoned };
    tally->is_recent.count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(by_stack); i++) {
        if (by_stack[i]->count)
            renumber_weights(renumbering, ROWS(stacks), by_stack[i]);
        vector_extend_to(&tally->is_recent, by_stack[i]->count);
    }
    renumber_weights(renumbering, ROWS(frames), &tally->counts.by_leaf);
    vector_for_each (new_id, &renumbering->tables[ROWS(threads)])
        tally->counts.lacks_threads |= !*new_id;
}

size_t tally_bytes_a_stack(const struct tally *tally)
{
    size_t weights = 1 + (tally->intervals.count ? 1 : 0) + (tally->heap.live.count ? 3 : 0);
    return weights * sizeof(uint64_t) + sizeof *tally->is_recent.items;
}

void tally_deinit(struct tally *tally)
{
    sample_counts_deinit(&tally->counts);
    vector_deinit(&tally->weights);
    vector_deinit(&tally->intervals);
    vector_deinit(&tally->is_recent);
    vector_deinit(&tally->heap.allocated);
    vector_deinit(&tally->heap.live);
    vector_deinit(&tally->heap.abandoned);
}
