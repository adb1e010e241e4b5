#include "libsps/heap/shadow.h"

#include <string.h>

#define LEAST_BLOCKS 4

static uint8_t *block_of(struct heap_shadow *shadow, size_t i)
{
    return shadow->blocks[HEAP_SHADOW_BLOCKS - 1 - i];
}

struct heap_shadow *shadow_take(struct heap_memory *memory, uint32_t tid, uintptr_t sp, size_t size)
{
    uint32_t count = (uint32_t)MIN(size / HEAP_BLOCK_BYTES, HEAP_SHADOW_BLOCKS);
    struct heap_shadow *shadow = &memory->shadows[tid % HEAP_SHADOWS];
    if (count < LEAST_BLOCKS || atomic_exchange(&shadow->is_taken, true))
        return NULL;
    struct heap_changes *changes = &shadow->changes;
    bool is_wanted = shadow->is_wanted && atomic_exchange(&shadow->is_wanted, false);
    for (size_t i = 0; i < count; i++) {
        const void *block = (void *)(sp + size - (i + 1) * HEAP_BLOCK_BYTES);
        if (is_wanted || i >= changes->count ||
            memcmp(block_of(shadow, i), block, HEAP_BLOCK_BYTES) != 0) {
            memcpy(block_of(shadow, i), block, HEAP_BLOCK_BYTES);
            changes->changed |= UINT64_C(1) << i;
        }
    }
    changes->count = count;
    changes->changed &= heap_first_blocks(count);
    return shadow;
}

void shadow_release(struct heap_shadow *shadow)
{
    if (shadow)
        atomic_store_explicit(&shadow->is_taken, false, memory_order_release);
}

size_t shadow_bytes(const struct heap_shadow *shadow, size_t size)
{
    size_t unchanged =
        shadow->changes.count - (size_t)__builtin_popcountll(shadow->changes.changed);
    return sizeof shadow->changes + size - unchanged * HEAP_BLOCK_BYTES;
}

void shadow_send(struct heap_shadow *shadow, uintptr_t sp, size_t size, uint8_t *ret)
{
    struct heap_changes *changes = &shadow->changes;
    changes->number++;
    ret = mempcpy(ret, changes, sizeof *changes);
    for (uint64_t left = changes->changed; left; left &= left - 1)
        ret = mempcpy(ret, block_of(shadow, (size_t)__builtin_ctzll(left)), HEAP_BLOCK_BYTES);
    memcpy(ret, (void *)sp, size - changes->count * HEAP_BLOCK_BYTES);
    changes->changed = 0;
}
