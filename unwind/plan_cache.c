#include "unwind/plan_cache.h"

#include "base/alloc.h"

/** For plans that are filed under the instruction's identity, and not under an address. */
#define SHARED_GENERATION UINT32_MAX
#define FIRST_BITS 9
/** 4 MiB. clang is sampled at some 30,000 addresses in ten seconds. */
#define MAX_BITS 17

static struct cached_plan *create_slots(size_t count)
{
    size_t size = count * sizeof(struct cached_plan);
    return memset(allocated(aligned_alloc(CACHE_LINE, size)), 0, size);
}

void plan_cache_init(struct plan_cache *cache)
{
    *cache = (struct plan_cache){
        .slots = create_slots((size_t)1 << FIRST_BITS),
        .bits = FIRST_BITS,
        .recent = create_slots(PLAN_CACHE_RECENT_SLOTS),
    };
}

void plan_cache_deinit(struct plan_cache *cache)
{
    free(cache->recent);
    free(cache->slots);
}

/** The slot that has the key under this generation, or the empty one where it would go. */
static inline struct cached_plan *find_slot(const struct plan_cache *cache, uint64_t key,
                                            uint32_t generation)
{
    size_t mask = ((size_t)1 << cache->bits) - 1;
    size_t position =
        (key + ((uint64_t)generation << 32)) * 0x9e3779b97f4a7c15 >> (64 - cache->bits);
    for (;; position++) {
        struct cached_plan *slot = &cache->slots[position & mask];
        if ((slot->key == key && slot->generation == generation) || !slot->generation)
            return slot;
    }
}

static void make_room(struct plan_cache *cache)
{
    struct cached_plan *old = cache->slots;
    size_t capacity = (size_t)1 << cache->bits;
    if (cache->count < capacity / 8 * 5)
        return;
    // At the limit, most plans are of processes that are gone. The shared ones are worth keeping.
    bool is_full = cache->bits == MAX_BITS;
    cache->bits += !is_full;
    cache->slots = create_slots((size_t)1 << cache->bits);
    cache->count = 0;
    for (size_t i = 0; i < capacity; i++) {
        if (is_full ? old[i].generation == SHARED_GENERATION && cache->count < capacity / 8 * 3
                    : old[i].generation) {
            *find_slot(cache, old[i].key, old[i].generation) = old[i];
            cache->count++;
        }
    }
    free(old);
}

static struct cached_plan *add(struct plan_cache *cache, struct cached_plan made)
{
    make_room(cache);
    cache->count++;
    struct cached_plan *slot = find_slot(cache, made.key, made.generation);
    *slot = made;
    return slot;
}

__attribute__((noinline)) static struct cached_plan *
get_rare(struct plan_cache *cache, const struct unwind_input *input, struct code_address address)
{
    struct code_space *space = input->space;
    struct cached_plan made = { .key = plan_key(address) };
    struct cached_plan *slot = find_slot(cache, made.key, space->jit_generation);
    if (slot->generation)
        return slot;

    uint64_t identity =
        space->ops->identify ? space->ops->identify(space, lookup_avma(address)) : 0;
    uint64_t shared_key = plan_key((struct code_address){ identity, address.is_return });
    bool is_jit = false;
    if (identity && (slot = find_slot(cache, shared_key, SHARED_GENERATION))->generation) {
        made.plan = slot->plan;
    } else {
        if (!plan_step(input->arch, space, address, &made.plan, &is_jit))
            return NULL;
        if (identity)
            add(cache, (struct cached_plan){ shared_key, SHARED_GENERATION, made.plan });
    }
    made.generation = is_jit ? space->jit_generation : space->generation;
    return add(cache, made);
}

struct cached_plan *plan_cache_get(struct plan_cache *cache, const struct unwind_input *input,
                                   struct code_address address)
{
    struct cached_plan *slot = find_slot(cache, plan_key(address), input->space->generation);
    return LIKELY(slot->generation) ? slot : get_rare(cache, input, address);
}
