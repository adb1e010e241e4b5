#include "unwind/plan_cache.h"

#include "base/alloc.h"

#define REGION_SIZE MIB
#define FIRST_BITS 9
/** 4 MiB. clang is sampled at some 30,000 addresses in ten seconds. */
#define MAX_BITS 17
/** A smaller table stays in the processor's cache. */
#define MIN_PREFETCH_BITS 13
/** Of the stack. Beyond it most frames are recent, and a longer search costs what it saves. */
#define PREFETCH_REACH KIB
#define FRAME_ALIGNMENT 16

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

void plan_cache_init_borrowed(struct plan_cache *cache, const struct plan_cache *owner)
{
    *cache = (struct plan_cache){
        .slots = owner->slots,
        .bits = owner->bits,
        .is_borrowed = true,
        .recent = create_slots(PLAN_CACHE_RECENT_SLOTS),
    };
}

void plan_cache_deinit(struct plan_cache *cache)
{
    free(cache->recent);
    if (!cache->is_borrowed)
        free(cache->slots);
}

static inline size_t first_position(const struct plan_cache *cache, uint64_t key,
                                    uint32_t generation)
{
    return (key + ((uint64_t)generation << 32)) * 0x9e3779b97f4a7c15 >> (64 - cache->bits);
}

/** The slot that has the key under this generation, or the empty one where it would go. */
static inline struct cached_plan *find_slot(const struct plan_cache *cache, uint64_t key,
                                            uint32_t generation)
{
    size_t mask = ((size_t)1 << cache->bits) - 1;
    for (size_t position = first_position(cache, key, generation);; position++) {
        struct cached_plan *slot = &cache->slots[position & mask];
        if ((slot->key == key && slot->generation == generation) || !slot->generation)
            return slot;
    }
}

static void make_room(struct plan_cache *cache)
{
    struct cached_plan *old = cache->slots;
    size_t capacity = (size_t)1 << cache->bits;
    // Longer probes cost less than the cache misses of a larger table.
    if (cache->count < capacity / 4 * 3)
        return;
    // At the limit, the others are mostly of generated code that is gone. The shared ones are worth
    // keeping.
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

/** `key` is that of the instruction's identity if it `is_shared`, else of its address. */
__attribute__((noinline)) static struct cached_plan *get_rare(struct plan_cache *cache,
                                                              const struct unwind_input *input,
                                                              struct code_address address,
                                                              uint64_t key, bool is_shared)
{
    struct code_space *space = input->space;
    struct cached_plan *slot = is_shared ? NULL : find_slot(cache, key, space->jit_generation);
    if (slot && slot->generation)
        return slot;

    struct cached_plan made = { .key = key, .generation = SHARED_GENERATION };
    bool is_jit;
    if (cache->is_borrowed || !plan_step(input->arch, space, address, &made.plan, &is_jit))
        return NULL;
    if (!is_shared)
        made.generation = is_jit ? space->jit_generation : space->generation;
    make_room(cache);
    cache->count++;
    slot = find_slot(cache, made.key, made.generation);
    *slot = made;
    return slot;
}

/** Its identity is 0 for code that isn't shared. */
static inline const struct shared_code *find_shared_code(struct plan_cache *cache,
                                                         struct code_space *space, uint64_t avma)
{
    __auto_type region = &cache->regions[avma / REGION_SIZE % PLAN_CACHE_REGIONS];
    if (UNLIKELY(region->generation != space->generation ||
                 !range_contains(region->code.avmas, avma))) {
        region->code =
            space->ops->identify ? space->ops->identify(space, avma) : (struct shared_code){ 0 };
        region->generation = space->generation;
    }
    return &region->code;
}

static inline uint64_t shared_key(const struct shared_code *code, struct code_address address)
{
    uint64_t identity = code->identity + (lookup_avma(address) - code->avmas.start);
    return plan_key((struct code_address){ identity, address.is_return });
}

struct cached_plan *plan_cache_get(struct plan_cache *cache, const struct unwind_input *input,
                                   struct code_address address)
{
    struct code_space *space = input->space;
    const struct shared_code *code = find_shared_code(cache, space, lookup_avma(address));
    bool is_shared = code->identity;
    uint64_t key = is_shared ? shared_key(code, address) : plan_key(address);
    struct cached_plan *slot =
        find_slot(cache, key, is_shared ? SHARED_GENERATION : space->generation);
    return LIKELY(slot->generation) ? slot : get_rare(cache, input, address, key, is_shared);
}

ALWAYS_INLINE void prefetch_plan(const struct plan_cache *cache, const struct shared_code *code,
                                 struct code_address address)
{
    size_t position = first_position(cache, shared_key(code, address), SHARED_GENERATION);
    __builtin_prefetch(&cache->slots[position]);
}

void plan_cache_prefetch(struct plan_cache *cache, const struct unwind_input *input)
{
    if (cache->bits < MIN_PREFETCH_BITS)
        return;
    uint64_t pc = input->registers.values[input->arch->pc];
    const struct shared_code code = *find_shared_code(cache, input->space, pc);
    if (!code.identity)
        return;
    prefetch_plan(cache, &code, (struct code_address){ pc, false });

    // Return addresses lie just below aligned frames. A branch here would often be mispredicted.
    uint64_t candidates[PREFETCH_REACH / FRAME_ALIGNMENT];
    size_t count = 0;
    struct span stack = input->memory.bytes;
    size_t reach = MIN(stack.size, PREFETCH_REACH);
    for (size_t at = (sizeof pc - input->memory.avma) % FRAME_ALIGNMENT; at + sizeof pc <= reach;
         at += FRAME_ALIGNMENT) {
        memcpy(&candidates[count], stack.data + at, sizeof pc);
        count += candidates[count] - code.avmas.start < code.avmas.end - code.avmas.start;
    }
    for (size_t i = 0; i < count; i++)
        prefetch_plan(cache, &code, (struct code_address){ candidates[i], true });
}
