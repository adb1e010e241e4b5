// Hashes for tables in memory, and for the keys of the cache. No profile stores them.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <xxhash.h>

static inline uint64_t folded_product(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/** Every bit of `value` reaches both halves of the result. */
static inline uint64_t hash_u64(uint64_t value)
{
    return folded_product(value ^ 0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    return hash_u64(hash_u64(hash) + value);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

// These differ in each process, so that nobody can make keys that collide. They are for an id_index
// of what a file or a target chooses. No output may depend on their values.

extern uint64_t hash_secrets[3];

static inline uint64_t secret_hash(uint64_t first, uint64_t second)
{
    return hash_u64(folded_product(first ^ hash_secrets[0], second ^ hash_secrets[1]));
}

static inline uint64_t secret_hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash_secrets[2]);
}
