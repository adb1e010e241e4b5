// Which blocks are sampled, and whose frees are told. The inline part runs in every call.
#pragma once

#include "libsps/heap/memory.h"
#include "libsps/heap/stretch.h"

extern _Thread_local struct stretch thread_stretch;

/** If not, the allocation is for sample_block(). An empty one always is. */
static inline bool passes_unsampled(size_t size)
{
    if (UNLIKELY(size - 1 >= thread_stretch.left))
        return false;
    thread_stretch.left -= size;
    return true;
}

/**
 * Call it after the allocation, with HEAP_ALLOCATE or HEAP_MAP. `caller` is the return address into
 * the program. Returns whether it has told sps of the block.
 */
bool sample_block(enum heap_action action, const void *block, size_t size, const void *caller);

#define BUCKET_BITS 16

/** By the bucket of their address: how many sampled blocks are live. */
extern _Atomic uint8_t sampled_in_bucket[1 << BUCKET_BITS] __attribute__((visibility("hidden")));

static inline size_t bucket_of(const void *block)
{
    return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static inline bool may_be_sampled(const void *block)
{
    return UNLIKELY(
        atomic_load_explicit(&sampled_in_bucket[bucket_of(block)], memory_order_relaxed));
}

/** Call it before the block is freed. Returns whether sps should be told of that. */
bool forget_block(const void *block);
/** Takes that back. */
void remember_block(const void *block);
/** For a block that may_be_sampled(), and is about to be freed. */
void tell_of_free(const void *block);
