// Hashes for tables in memory, and for the keys of the cache. No profile stores them.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <xxhash.h>

/** Every bit of `value` reaches both halves of the result. */
static inline uint64_t hash_u64(uint64_t value)
{
    __uint128_t product = (__uint128_t)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    return hash_u64(hash_u64(hash) + value);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
