// A block is sampled if it has a point of its thread's stretches, or a size of an interval or more.
#include "libsps/heap/sampling.h"

#include "libsps/heap/allocator.h"
#include "libsps/heap/hot_stacks.h"
#include "libsps/heap/writer.h"

#define BUCKET_SIZE 8
/** Of a bucket that has overflowed. From then on, every free in it is told. */
#define OVERFLOWED 0x80

/** What pthread_atfork() calls. */
extern int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                           void *module) __asm__("__register_atfork") __attribute__((weak));

_Thread_local struct stretch thread_stretch;
/** A signal handler, or a preloaded function that we call, may allocate too. */
static _Thread_local bool is_busy;

_Atomic uint8_t sampled_in_bucket[1 << BUCKET_BITS];
/** By column, so that a few blocks touch few pages. */
static const void *_Atomic sampled[BUCKET_SIZE][1 << BUCKET_BITS];

/** Else all children of one parent would sample the same blocks. */
static void start_afresh(void)
{
    thread_stretch = (struct stretch){ 0 };
    random_restart();
    forget_hot_stacks();
}

__attribute__((constructor)) static void watch_forks(void)
{
    if (register_atfork)
        register_atfork(NULL, NULL, start_afresh, NULL);
}

/** Rather than lose samples when sps falls behind, take fewer, with more weight. */
static uint64_t thin_under_load(struct heap_memory *memory, uint64_t weight)
{
    struct heap_position tail = memory->tail;
    uint32_t load = heap_load(memory->head, tail);
    if (load < HEAP_FULL / 2 || memory->interval == 1)
        return weight;
    uint64_t least = MAX(memory->interval, HEAVY_WEIGHT / 4) << ((load - HEAP_FULL / 2) / 4);
    if (weight >= least || random_below(least) < weight)
        return MAX(weight, least);
    memory->left_out_samples++;
    return 0;
}

/** Leaves the weight 0 if the block isn't sampled. */
static void weigh(struct heap_memory *memory, const void *caller, struct heap_entry *entry)
{
    uint64_t interval = memory->interval, size = MAX(entry->size, 1);
    uint64_t weight = size >= interval ? size : stretch_pass(&thread_stretch, size, interval);
    if (!weight || memory->is_paused || is_within_allocator(caller))
        return;
    if (memory->thins_hot_stacks && entry->action == HEAP_ALLOCATE)
        weight = thin_if_hot(caller, size, weight);
    entry->is_heavy = memory->thins_hot_stacks && weight > MAX(size, HEAVY_WEIGHT);
    entry->weight = weight ? thin_under_load(memory, weight) : 0;
}

bool sample_block(enum heap_action action, const void *block, size_t size, const void *caller)
{
    if (!block || is_busy)
        return false;
    is_busy = true;
    struct heap_entry entry = { .address = (uintptr_t)block, .size = size, .action = action };
    struct heap_memory *memory = writer_memory();
    if (memory)
        weigh(memory, caller, &entry);
    else if (writer_is_off())
        thread_stretch.left = UINT64_MAX;
    // What the loader allocates, it may do before it maps a library.
    if (entry.weight && !is_within_loader(caller))
        writer_introduce();
    bool is_told = entry.weight && writer_tell_with_stack(entry);
    if (is_told && action == HEAP_ALLOCATE)
        remember_block(block);
    is_busy = false;
    return is_told;
}

void remember_block(const void *block)
{
    size_t bucket = bucket_of(block);
    if (sampled_in_bucket[bucket] & OVERFLOWED)
        return;
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        const void *none = NULL;
        if (!sampled[i][bucket] &&
            atomic_compare_exchange_strong(&sampled[i][bucket], &none, block)) {
            sampled_in_bucket[bucket]++;
            return;
        }
    }
    sampled_in_bucket[bucket] |= OVERFLOWED;
}

bool forget_block(const void *block)
{
    size_t bucket = bucket_of(block);
    if (!block || sampled_in_bucket[bucket] & OVERFLOWED)
        return block;
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        if (sampled[i][bucket] == block) {
            sampled[i][bucket] = NULL;
            sampled_in_bucket[bucket]--;
            return true;
        }
    }
    return false;
}

void tell_of_free(const void *block)
{
    if (forget_block(block))
        writer_tell((struct heap_entry){ .address = (uintptr_t)block, .action = HEAP_FREE });
}
