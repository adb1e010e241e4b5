#include "unwind/recipe_cache.h"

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

static struct cached_recipe *create_slots(size_t count)
{
    size_t size = count * sizeof(struct cached_recipe);
    return memset(allocated(aligned_alloc(CACHE_LINE, size)), 0, size);
}

void recipe_cache_init(struct recipe_cache *cache)
{
    *cache = (struct recipe_cache){
        .slots = create_slots((size_t)1 << FIRST_BITS),
        .bits = FIRST_BITS,
        .recent = create_slots(RECIPE_CACHE_RECENT_SLOTS),
    };
}

void recipe_cache_init_borrowed(struct recipe_cache *cache, const struct recipe_cache *owner)
{
    *cache = (struct recipe_cache){
        .slots = owner->slots,
        .bits = owner->bits,
        .is_borrowed = true,
        .recent = create_slots(RECIPE_CACHE_RECENT_SLOTS),
    };
}

void recipe_cache_deinit(struct recipe_cache *cache)
{
    free(cache->recent);
    if (!cache->is_borrowed)
        free(cache->slots);
}

static inline size_t first_position(const struct recipe_cache *cache, uint64_t key,
                                    uint32_t generation)
{
    return (key + ((uint64_t)generation << 32)) * 0x9e3779b97f4a7c15 >> (64 - cache->bits);
}

/** The slot that has the key under this generation, or the empty one where it would go. */
static inline struct cached_recipe *find_slot(const struct recipe_cache *cache, uint64_t key,
                                              uint32_t generation)
{
    size_t mask = ((size_t)1 << cache->bits) - 1;
    for (size_t position = first_position(cache, key, generation);; position++) {
        struct cached_recipe *slot = &cache->slots[position & mask];
        if ((slot->key == key && slot->generation == generation) || !slot->generation)
            return slot;
    }
}

static void make_room(struct recipe_cache *cache)
{
    struct cached_recipe *old = cache->slots;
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
__attribute__((noinline)) static struct cached_recipe *get_rare(struct recipe_cache *cache,
                                                                const struct unwind_input *input,
                                                                struct code_address address,
                                                                uint64_t key, bool is_shared)
{
    struct code_space *space = input->space;
    struct cached_recipe *slot = is_shared ? NULL : find_slot(cache, key, space->jit_generation);
    if (slot && slot->generation)
        return slot;

    struct cached_recipe made = { .key = key, .generation = SHARED_GENERATION };
    bool is_jit;
    if (cache->is_borrowed || !make_recipe(input->arch, space, address, &made.recipe, &is_jit))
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
static inline const struct shared_code *find_shared_code(struct recipe_cache *cache,
                                                         struct code_space *space, uint64_t avma)
{
    __auto_type region = &cache->regions[avma / REGION_SIZE % RECIPE_CACHE_REGIONS];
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
    return recipe_key((struct code_address){ identity, address.is_return });
}

struct cached_recipe *recipe_cache_get(struct recipe_cache *cache, const struct unwind_input *input,
                                       struct code_address address)
{
    struct code_space *space = input->space;
    const struct shared_code *code = find_shared_code(cache, space, lookup_avma(address));
    bool is_shared = code->identity;
    uint64_t key = is_shared ? shared_key(code, address) : recipe_key(address);
    struct cached_recipe *slot =
        find_slot(cache, key, is_shared ? SHARED_GENERATION : space->generation);
    return LIKELY(slot->generation) ? slot : get_rare(cache, input, address, key, is_shared);
}

ALWAYS_INLINE void prefetch_recipe(const struct recipe_cache *cache, const struct shared_code *code,
                                   struct code_address address)
{
    size_t position = first_position(cache, shared_key(code, address), SHARED_GENERATION);
    __builtin_prefetch(&cache->slots[position]);
}

void recipe_cache_prefetch(struct recipe_cache *cache, const struct unwind_input *input)
{
    if (cache->bits < MIN_PREFETCH_BITS)
        return;
    uint64_t pc = input->registers.values[input->arch->pc];
    const struct shared_code code = *find_shared_code(cache, input->space, pc);
    if (!code.identity)
        return;
    prefetch_recipe(cache, &code, (struct code_address){ pc, false });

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
        prefetch_recipe(cache, &code, (struct code_address){ candidates[i], true });
}
