#include "profile/heap.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "profile/runs.h"

const char *const heap_measure_names[HEAP_MEASURE_COUNT] = {
    [HEAP_ALLOCATED] = "allocated",
    [HEAP_ALLOCATIONS] = "allocations",
    [HEAP_LIVE] = "live",
    [HEAP_PEAK] = "peak",
};

measure_id profile_add_heap_measures(struct profile *profile, uint64_t interval)
{
    const struct profile_measure *known = profile_find_measure(profile, MEASURE_HEAP);
    if (known)
        return (measure_id)(known - profile->measures.items);
    measure_id first = (measure_id)profile->measures.count;
    if (first + HEAP_MEASURE_COUNT > PROFILE_MAX_MEASURES)
        return 0;
    for (enum heap_measure measure = 0; measure < HEAP_MEASURE_COUNT; measure++)
        profile_add_measure(profile, MEASURE_HEAP, heap_measure_names[measure],
                            measure == HEAP_ALLOCATIONS ? "allocations" : "bytes")
            ->period = interval;
    return first;
}

enum heap_measure heap_measure_of(const struct profile *profile, measure_id id)
{
    const char *name = profile_string(profile, profile->measures.items[id].name);
    for (enum heap_measure measure = 0; measure < HEAP_MEASURE_COUNT; measure++)
        if (strcmp(name, heap_measure_names[measure]) == 0)
            return measure;
    return HEAP_ALLOCATED;
}

uint64_t block_count(const struct profile_block *block)
{
    uint64_t size = MAX(block->size, 1);
    return block->weight / size + (hash_u64(block->number) % size < block->weight % size);
}

size_t heap_count_samples(const struct profile *profile)
{
    size_t count = 0;
    vector_for_each (block, &profile->blocks)
        count += block_is_allocated(block);
    return count;
}

static bool is_chosen(const struct heap_choice *choice, const struct profile_block *block)
{
    return (!choice->to || block->time < choice->to) &&
           (!choice->threads || choice->threads[block->thread]);
}

/** The bytes of one run. They are signed, as a damaged file may free more than it has. */
struct level {
    int64_t now;
    int64_t most;
    /** The rows before this one lead up to its peak. */
    size_t end;
};

/** By run. The caller frees it. */
static struct level *find_peaks(const struct profile *profile, const struct heap_choice *choice)
{
    struct level *levels = xcalloc(profile_run_count(profile), sizeof *levels);
    vector_for_each (block, &profile->blocks) {
        if (!is_chosen(choice, block))
            continue;
        struct level *level = &levels[run_of_thread(profile, block->thread)];
        level->now += (block_begins(block) - block_ends(block)) * (int64_t)block_bytes(block);
        if (level->now > level->most || block->time < choice->from) {
            level->most = level->now;
            level->end = (size_t)(block - profile->blocks.items) + 1;
        }
    }
    return levels;
}

static void choose_live(const struct profile *profile, const struct heap_choice *choice,
                        struct block_log *ret)
{
    SCOPED(free_guard)
    struct level *peaks = choice->measure == HEAP_PEAK ? find_peaks(profile, choice) : NULL;
    bool keeps_abandoned = !peaks && (!choice->to || choice->to >= profile->facts.wall_ns);
    // Backwards, so that a block's end comes first, and the map has only what is live at once.
    SCOPED(map_deinit) struct map ends = { 0 };
    for (size_t i = profile->blocks.count; i--;) {
        struct profile_block *block = &profile->blocks.items[i];
        if (!is_chosen(choice, block) ||
            (peaks && i >= peaks[run_of_thread(profile, block->thread)].end))
            continue;
        if (block_ends(block) && !(keeps_abandoned && block->change == BLOCK_ABANDONED))
            map_put(&ends, block->number, block);
        else if (block_begins(block) && !map_remove(&ends, block->number))
            vector_push(ret, *block);
    }
    for (size_t low = 0, high = ret->count; low + 1 < high; low++) {
        struct profile_block last = ret->items[--high];
        ret->items[high] = ret->items[low];
        ret->items[low] = last;
    }
}

void heap_choose(const struct profile *profile, struct heap_choice choice, struct block_log *ret)
{
    ret->count = 0;
    if (choice.measure == HEAP_LIVE || choice.measure == HEAP_PEAK) {
        choose_live(profile, &choice, ret);
        return;
    }
    vector_for_each (block, &profile->blocks)
        if (block_is_allocated(block) && block->time >= choice.from && is_chosen(&choice, block))
            vector_push(ret, *block);
}

void heap_forget(struct block_log *log, uint64_t time)
{
    SCOPED(map_deinit) struct map ends = { 0 };
    vector_for_each (block, log)
        if (block->time < time && block_ends(block))
            map_put(&ends, block->number, log);
    size_t kept = 0;
    vector_for_each (block, log) {
        if (block->time < time && (!block_begins(block) || map_get(&ends, block->number)))
            continue;
        if (block->time < time)
            block->change = BLOCK_HELD;
        log->items[kept++] = *block;
    }
    log->count = kept;
}

void heap_thin(struct profile *profile, size_t count, size_t target)
{
    struct block_log *log = &profile->blocks;
    SCOPED(map_deinit) struct map gone = { 0 };
    for (size_t i = 0; i < count; i++)
        if (block_ends(&log->items[i]))
            map_put(&gone, log->items[i].number, log);
    SCOPED(vector_guard) struct block_log at_peak = { 0 };
    heap_choose(profile, (struct heap_choice){ .measure = HEAP_PEAK }, &at_peak);
    vector_for_each (block, &at_peak)
        map_remove(&gone, block->number);

    uint64_t total = 0;
    vector_for_each (block, log) {
        if (block->change == BLOCK_ALLOCATED && map_get(&gone, block->number))
            block->change = BLOCK_PASSED;
        total += block->change == BLOCK_PASSED ? block->weight : 0;
    }
    uint64_t least = total / MAX(target, 1) + 1;
    size_t kept = 0;
    vector_for_each (block, log) {
        if (block->change != BLOCK_PASSED
                ? map_get(&gone, block->number) != NULL
                : hash_combine(least, block->number) % least >= block->weight)
            continue;
        if (block->change == BLOCK_PASSED)
            block->weight = MAX(block->weight, least);
        log->items[kept++] = *block;
    }
    log->count = kept;
}
