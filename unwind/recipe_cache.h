// The recipes that have been made, by address. Private to unwind/.
#pragma once

#include "unwind/step.h"

#define RECIPE_CACHE_RECENT_SLOTS 2048
#define RECIPE_CACHE_REGIONS 256
/** For recipes that are filed under the instruction's identity, and not under an address. */
#define SHARED_GENERATION UINT32_MAX

struct cached_recipe {
    /** The address, with the top bit flipped for a return address. */
    uint64_t key;
    /** 0 in an empty slot. */
    uint32_t generation;
    struct step_recipe recipe;
};

_Static_assert(sizeof(struct cached_recipe) == CACHE_LINE / 2, "no slot spans two lines");

struct recipe_cache {
    /** An open hash table. It grows up to a limit, and from then on is cleared out when full. */
    struct cached_recipe *slots;
    unsigned bits;
    size_t count;
    /** The table is another cache's, and nothing is added to it. */
    bool is_borrowed;
    /**
     * By stack pointer: the recipe that was last used there. Most frames outlive many samples. And
     * the next slot is known before the return address has been loaded, so steps overlap.
     */
    struct cached_recipe *recent;
    /** By the high bits of an address: the shared code that was last found there. */
    struct {
        struct shared_code code;
        uint32_t generation;
    } regions[RECIPE_CACHE_REGIONS];
};

void recipe_cache_init(struct recipe_cache *cache);
void recipe_cache_init_borrowed(struct recipe_cache *cache, const struct recipe_cache *owner);
void recipe_cache_deinit(struct recipe_cache *cache);

/** Makes the recipe if it is new. Returns NULL where nothing is mapped. Valid until the next call.
 */
struct cached_recipe *recipe_cache_get(struct recipe_cache *cache, const struct unwind_input *input,
                                       struct code_address address);

/**
 * Starts to load the recipes of the leaf, and of the words near it that may be return addresses. A
 * walk would wait for each in turn, since one recipe leads to the next.
 */
void recipe_cache_prefetch(struct recipe_cache *cache, const struct unwind_input *input);

static inline uint64_t recipe_key(struct code_address address)
{
    return address.avma ^ (uint64_t)address.is_return << 63;
}

static inline bool slot_holds(const struct cached_recipe *slot, uint64_t key,
                              const struct code_space *space)
{
    return slot->key == key &&
           (slot->generation == space->generation || slot->generation == space->jit_generation);
}

static inline struct cached_recipe *recent_slot(const struct recipe_cache *cache, uint64_t sp)
{
    return &cache->recent[sp / 16 % RECIPE_CACHE_RECENT_SLOTS];
}

/** Likewise for a caller, but the recipe may be only a copy. */
static inline const struct step_recipe *recipe_cache_get_caller(struct recipe_cache *cache,
                                                                const struct unwind_input *input,
                                                                uint64_t return_avma, uint64_t sp)
{
    struct code_address address = { return_avma, true };
    struct cached_recipe *recent = recent_slot(cache, sp);
    if (LIKELY(slot_holds(recent, recipe_key(address), input->space)))
        return &recent->recipe;
    const struct cached_recipe *slot = recipe_cache_get(cache, input, address);
    if (!slot)
        return NULL;
    bool is_shared = slot->generation == SHARED_GENERATION;
    *recent = (struct cached_recipe){ recipe_key(address),
                                      is_shared ? input->space->generation : slot->generation,
                                      slot->recipe };
    return &slot->recipe;
}
