// The plans that have been made, by address. Private to unwind/.
#pragma once

#include "unwind/step.h"

#define PLAN_CACHE_RECENT_SLOTS 2048
#define PLAN_CACHE_REGIONS 256
/** For plans that are filed under the instruction's identity, and not under an address. */
#define SHARED_GENERATION UINT32_MAX

struct cached_plan {
    /** The address, with the top bit flipped for a return address. */
    uint64_t key;
    /** 0 in an empty slot. */
    uint32_t generation;
    struct step_plan plan;
};

_Static_assert(sizeof(struct cached_plan) == CACHE_LINE / 2, "no slot spans two lines");

struct plan_cache {
    /** An open hash table. It grows up to a limit, and from then on is cleared out when full. */
    struct cached_plan *slots;
    unsigned bits;
    size_t count;
    /** The table is another cache's, and nothing is added to it. */
    bool is_borrowed;
    /**
     * By stack pointer: the plan that was last used there. Most frames outlive many samples. And
     * the next slot is known before the return address has been loaded, so steps overlap.
     */
    struct cached_plan *recent;
    /** By the high bits of an address: the shared code that was last found there. */
    struct {
        struct shared_code code;
        uint32_t generation;
    } regions[PLAN_CACHE_REGIONS];
};

void plan_cache_init(struct plan_cache *cache);
void plan_cache_init_borrowed(struct plan_cache *cache, const struct plan_cache *owner);
void plan_cache_deinit(struct plan_cache *cache);

/** Makes the plan if it is new. Returns NULL where nothing is mapped. Valid until the next call. */
struct cached_plan *plan_cache_get(struct plan_cache *cache, const struct unwind_input *input,
                                   struct code_address address);

/**
 * Starts to load the plans of the leaf, and of the words near it that may be return addresses. A
 * walk would wait for each in turn, since one plan leads to the next.
 */
void plan_cache_prefetch(struct plan_cache *cache, const struct unwind_input *input);

static inline uint64_t plan_key(struct code_address address)
{
    return address.avma ^ (uint64_t)address.is_return << 63;
}

static inline bool slot_holds(const struct cached_plan *slot, uint64_t key,
                              const struct code_space *space)
{
    return slot->key == key &&
           (slot->generation == space->generation || slot->generation == space->jit_generation);
}

static inline struct cached_plan *recent_slot(const struct plan_cache *cache, uint64_t sp)
{
    return &cache->recent[sp / 16 % PLAN_CACHE_RECENT_SLOTS];
}

/** Likewise for a caller, but the plan may be only a copy. */
static inline const struct step_plan *plan_cache_get_caller(struct plan_cache *cache,
                                                            const struct unwind_input *input,
                                                            uint64_t return_avma, uint64_t sp)
{
    struct code_address address = { return_avma, true };
    struct cached_plan *recent = recent_slot(cache, sp);
    if (LIKELY(slot_holds(recent, plan_key(address), input->space)))
        return &recent->plan;
    const struct cached_plan *slot = plan_cache_get(cache, input, address);
    if (!slot)
        return NULL;
    bool is_shared = slot->generation == SHARED_GENERATION;
    *recent =
        (struct cached_plan){ plan_key(address),
                              is_shared ? input->space->generation : slot->generation, slot->plan };
    return &slot->plan;
}
