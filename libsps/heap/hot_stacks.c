// Nothing unwinds here. Two stacks that differ have different return addresses in the slot where
// they part, so it is enough to know which slots of a stack point into modules, and to hash those.
#include "libsps/heap/hot_stacks.h"

#include "libsps/heap/stretch.h"
#include "libsps/heap/writer.h"

#define TABLE_BITS 10
#define MOST_SLOTS 24
#define DEEPEST_SLOT 2048
/** The samples of a place between two searches for its slots. */
#define SEARCH_PERIOD 512
/** A stack that has had this many is known to about 2%. */
#define ENOUGH_SAMPLES 2048
/** One stack of an interpreter stands for many of its program. */
#define ENOUGH_IN_INTERPRETER (16 * ENOUGH_SAMPLES)
/** A tick is an eighth of a second. In each, so many samples come before any is left out. */
#define TICK_BITS 27
#define FREE_SAMPLES 256
/** And so many times HEAVY_WEIGHT is allocated before a sample gets heavier than that. */
#define LIGHT_SAMPLES 512

/** glibc has it from 2.35 on. Unlike dladdr(), it takes no lock. */
extern int find_object(void *address, void *ret) __asm__("_dl_find_object") __attribute__((weak));

struct slot_lock {
    _Atomic bool is_taken;
    uint64_t key;
};

/** The stacks with one caller, one depth and one order of size, on any thread. */
static struct place {
    struct slot_lock lock;
    uint16_t samples;
    uint16_t slot_count;
    uint16_t slots[MOST_SLOTS];
} places[1 << TABLE_BITS];

static struct stack {
    struct slot_lock lock;
    uint64_t bytes;
    uint64_t tick;
    uint64_t bytes_in_tick;
    struct stretch stretch;
} stacks[1 << TABLE_BITS];

static uint64_t generation;

void forget_hot_stacks(void)
{
    generation++;
}

/** Nobody waits. An entry that another key had is the caller's to clear. */
static bool try_lock(struct slot_lock *lock, uint64_t key, bool *is_new_ret)
{
    if (atomic_exchange_explicit(&lock->is_taken, true, memory_order_acquire))
        return false;
    *is_new_ret = lock->key != key;
    lock->key = key;
    return true;
}

static void unlock(struct slot_lock *lock)
{
    atomic_store_explicit(&lock->is_taken, false, memory_order_release);
}

/** To say yes in error only splits a stack in several. */
static bool may_be_code(uintptr_t word)
{
    uint64_t object[16];
    word &= (UINT64_C(1) << 48) - 1; // AArch64 signs return addresses
    return word >= 64 * KIB && (!find_object || find_object((void *)word, object) == 0);
}

static void find_slots(struct place *place, const void *caller, const uintptr_t *words,
                       size_t count)
{
    size_t i = 0, end = MIN(count, DEEPEST_SLOT);
    while (i < end && words[i] != (uintptr_t)caller) // our own frames
        i++;
    for (place->slot_count = 0; i < end && place->slot_count < MOST_SLOTS; i++)
        if (may_be_code(words[i]))
            place->slots[place->slot_count++] = (uint16_t)i;
}

/** 0 if it isn't known. */
static uint64_t key_of_stack(const void *caller, size_t size, const uintptr_t *words)
{
    size_t count = known_stack_bytes((uintptr_t)words) / sizeof *words;
    uint64_t key = scramble(scramble((uintptr_t)caller + generation) ^ count ^
                            (uint64_t)(__builtin_clzll(size) / 3) << 58);
    struct place *place = &places[key >> (64 - TABLE_BITS)];
    bool is_new;
    if (!count || !try_lock(&place->lock, key, &is_new))
        return 0;
    if (is_new)
        place->samples = place->slot_count = 0;
    if (++place->samples % SEARCH_PERIOD == 0)
        find_slots(place, caller, words, count);
    for (size_t i = 0; i < place->slot_count && place->slots[i] < count; i++)
        key = (key << 7 | key >> 57) + words[place->slots[i]];
    key = place->slot_count ? scramble(key) : 0;
    unlock(&place->lock);
    return key;
}

static uint64_t thin(struct stack *stack, uint64_t weight)
{
    uint64_t tick = clock_read(CLOCK_MONOTONIC_COARSE) >> TICK_BITS;
    if (tick != stack->tick) {
        stack->tick = tick;
        stack->bytes_in_tick = 0;
        stack->stretch = (struct stretch){ 0 };
    }
    stack->bytes += weight;
    stack->bytes_in_tick += weight;
    uint64_t interval = MIN(has_interpreter() ? stack->bytes / ENOUGH_IN_INTERPRETER
                                              : stack->bytes / ENOUGH_SAMPLES,
                            stack->bytes_in_tick / FREE_SAMPLES);
    if (stack->bytes_in_tick / LIGHT_SAMPLES < MAX(weight, HEAVY_WEIGHT))
        interval = MIN(interval, HEAVY_WEIGHT);
    return weight >= interval ? weight : stretch_pass(&stack->stretch, weight, interval);
}

uint64_t thin_if_hot(const void *caller, size_t size, uint64_t weight)
{
    uint64_t key = key_of_stack(caller, size, __builtin_frame_address(0));
    struct stack *stack = &stacks[key >> (64 - TABLE_BITS)];
    bool is_new;
    if (!key || !try_lock(&stack->lock, key, &is_new))
        return weight;
    if (is_new)
        stack->bytes = stack->tick = 0;
    weight = thin(stack, weight);
    unlock(&stack->lock);
    return weight;
}
