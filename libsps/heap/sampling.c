// A thread's bytes are cut into stretches of one interval, and each has one point at a random
// place. A block is sampled if it has a point. That gives each byte the same chance whatever the
// pattern of sizes, with less variance than independent draws. A block of an interval or more is
// always sampled.
#include "libsps/heap/sampling.h"

#include "libsps/heap/allocator.h"
#include "libsps/heap/writer.h"

#define BUCKET_SIZE 8
/** Of a bucket that has overflowed. From then on, every free in it is told. */
#define OVERFLOWED 0x80
#define PLACE_BITS 14
/** A place that has had this many points is known to about 2%, and can do with fewer. */
#define ENOUGH_POINTS 2048

_Thread_local uint64_t bytes_left;

static _Thread_local struct {
    /** `bytes_left` leads to a point, and this much of its stretch follows; else 0. */
    uint64_t rest_of_stretch;
    uint64_t random;
    /** A signal handler, or a preloaded function that we call, may allocate too. */
    bool is_busy;
} thread;

_Atomic uint8_t sampled_in_bucket[1 << BUCKET_BITS];
/** By column, so that a few blocks touch few pages. */
static const void *_Atomic sampled[BUCKET_SIZE][1 << BUCKET_BITS];
static _Atomic uint32_t points_at_place[1 << PLACE_BITS];

static uint64_t mix(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * (value ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t random_below(uint64_t limit)
{
    thread.random =
        (thread.random ?: mix(clock_now() ^ (uintptr_t)&thread)) + UINT64_C(0xa0761d6478bd642f);
    return (uint64_t)((__uint128_t)mix(thread.random) * limit >> 64);
}

/** Goes on by `size` bytes, fewer than an interval. Returns the points that lay in them. */
static uint64_t pass_points(uint64_t size, uint64_t interval)
{
    uint64_t points = 0;
    while (size > bytes_left) {
        size -= bytes_left;
        if (thread.rest_of_stretch) {
            points++;
            bytes_left = thread.rest_of_stretch;
            thread.rest_of_stretch = 0;
        } else {
            bytes_left = random_below(interval);
            thread.rest_of_stretch = interval - bytes_left;
        }
    }
    bytes_left -= size;
    return points;
}

/** Returns 0, or a weight of at least `least`; on average, `weight`. */
static uint64_t thin_out(uint64_t weight, uint64_t least)
{
    return weight >= least ? weight : random_below(least) < weight ? least : 0;
}

/** The depth of the stack and the order of the size tell most callers of one wrapper apart. */
static uint64_t interval_at_place(const struct heap_memory *memory, const void *caller, size_t size)
{
    uint64_t place = (uintptr_t)caller ^ (uintptr_t)__builtin_frame_address(0) << 24 ^
                     (uint64_t)__builtin_clzll(size) << 58;
    _Atomic uint32_t *points = &points_at_place[mix(place) >> (64 - PLACE_BITS)];
    uint32_t count = atomic_load_explicit(points, memory_order_relaxed);
    uint64_t interval = memory->interval * (count / ENOUGH_POINTS);
    if (interval < memory->widest_interval)
        atomic_store_explicit(points, count + 1, memory_order_relaxed);
    return MIN(interval, memory->widest_interval);
}

/** Rather than lose samples when sps falls behind, take fewer, with more weight. */
static uint64_t interval_under_load(const struct heap_memory *memory)
{
    struct heap_position tail = memory->tail;
    uint32_t load = heap_load(memory->head, tail);
    return load < HEAP_FULL / 2 || memory->interval == 1
               ? 0
               : memory->widest_interval << ((load - HEAP_FULL / 2) / 4);
}

/** What a block of `size` bytes stands for; 0 if it isn't sampled. */
static uint64_t weigh(struct heap_memory *memory, size_t size, const void *caller)
{
    uint64_t interval = memory->interval;
    uint64_t weight = size >= interval ? size : pass_points(size, interval) * interval;
    if (!weight || memory->is_paused || is_within_allocator(caller))
        return 0;
    if (memory->widest_interval > interval &&
        !(weight = thin_out(weight, interval_at_place(memory, caller, size))))
        return 0;
    if (!(weight = thin_out(weight, interval_under_load(memory))))
        memory->left_out_samples++;
    return weight;
}

bool sample_block(enum heap_action action, const void *block, size_t size, const void *caller)
{
    if (!block || thread.is_busy)
        return false;
    thread.is_busy = true;
    struct heap_memory *memory = writer_memory();
    uint64_t weight = memory ? weigh(memory, size + !size, caller) : 0;
    if (!memory && writer_is_off())
        bytes_left = UINT64_MAX;
    bool is_told =
        weight &&
        writer_tell_with_stack((struct heap_entry){
            .address = (uintptr_t)block, .size = size, .weight = weight, .action = action });
    if (is_told && action == HEAP_ALLOCATE)
        remember_block(block);
    thread.is_busy = false;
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
