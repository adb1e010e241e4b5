// The log of sampled heap blocks, and the four measures that follow from it.
#pragma once

#include "profile/profile.h"

enum heap_measure {
    HEAP_ALLOCATED,
    HEAP_ALLOCATIONS,
    HEAP_LIVE,
    HEAP_PEAK,
    HEAP_MEASURE_COUNT,
};

/** Begins the cause of a note on a program whose allocations are missing. */
#define UNSEEN_HEAP "the heap of "

extern const char *const heap_measure_names[HEAP_MEASURE_COUNT];

/** Adds all four in that order, unless they are there. Returns the first; 0 if there is no room. */
measure_id profile_add_heap_measures(struct profile *profile, uint64_t interval);
/** `id` is of the kind MEASURE_HEAP. */
enum heap_measure heap_measure_of(const struct profile *profile, measure_id id);

static inline bool block_is_allocated(const struct profile_block *block)
{
    return block->change == BLOCK_ALLOCATED || block->change == BLOCK_PASSED;
}

static inline bool block_begins(const struct profile_block *block)
{
    return block->change == BLOCK_ALLOCATED || block->change == BLOCK_HELD;
}

static inline bool block_ends(const struct profile_block *block)
{
    return block->change == BLOCK_FREED || block->change == BLOCK_ABANDONED;
}

/** The bytes that it stands for. */
static inline uint64_t block_bytes(const struct profile_block *block)
{
    return block->size ? block->weight : 0;
}

/** The blocks that it stands for, rounded at random. */
uint64_t block_count(const struct profile_block *block);

/** The part of its weight that one chance has decided: none if it was sure to be sampled. */
static inline double block_uncertainty(const struct profile_block *block)
{
    return 1 - share_of(MIN(MAX(block->size, 1), block->weight), block->weight);
}

size_t heap_count_samples(const struct profile *profile);

/** Which blocks a measure counts. */
struct heap_choice {
    enum heap_measure measure;
    uint64_t from;
    /** 0 for the end. Then `live` has what processes left behind too. */
    uint64_t to;
    /** By thread id, those whose blocks count; NULL for all. */
    const uint8_t *threads;
};

/** Replaces the content of `ret` with their rows. A peak is that of each run. */
void heap_choose(const struct profile *profile, struct heap_choice choice, struct block_log *ret);

/** Drops the rows before `time`, but for the blocks that are live then. Those become held. */
void heap_forget(struct block_log *log, uint64_t time);

/**
 * Leaves about `target` rows for the blocks that have come and gone within the first `count` rows.
 * All totals stay unbiased, and the peak stays as it is, but not what was live at other times.
 */
void heap_thin(struct profile *profile, size_t count, size_t target);
