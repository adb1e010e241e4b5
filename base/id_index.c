#include "base/id_index.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/hash.h"

uint64_t hash_secrets[3];

/** The kernel gives each process 16 random bytes. */
__attribute__((constructor)) static void choose_secrets(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(hash_secrets); i++)
        hash_secrets[i] = XXH3_64bits_withSeed((const void *)getauxval(AT_RANDOM), 16, i);
}

static size_t capacity(const struct id_index *index)
{
    return index->slots ? (size_t)index->mask + 1 : 0;
}

static void place(struct id_index *index, struct id_slot slot)
{
    uint32_t position = slot.hash;
    while (index->slots[position & index->mask].id_plus_one)
        position++;
    index->slots[position & index->mask] = slot;
}

static void grow(struct id_index *index)
{
    struct id_slot *old = index->slots;
    size_t old_capacity = capacity(index);
    size_t new_capacity = MAX(old_capacity * 2, 16);
    // Not calloc(): a slot is read before it is written, which would fault a fresh page twice.
    index->slots = xreallocarray(NULL, new_capacity, sizeof *index->slots);
    memset(index->slots, 0, new_capacity * sizeof *index->slots);
    index->mask = (uint32_t)(new_capacity - 1);
    // From an empty slot on, so that the ids of one hash keep their order wherever they lie.
    size_t empty = 0;
    while (empty < old_capacity && old[empty].id_plus_one)
        empty++;
    for (size_t i = empty; i < empty + old_capacity; i++)
        if (old[i & (old_capacity - 1)].id_plus_one)
            place(index, old[i & (old_capacity - 1)]);
    free(old);
}

void id_index_add(struct id_index *index, uint64_t hash, size_t id)
{
    if (!index->slots || index->count >= capacity(index) / 4 * 3)
        grow(index);
    place(index, (struct id_slot){ (uint32_t)hash, (uint32_t)id + 1 });
    index->count++;
}

size_t id_index_search_length(const struct id_index *index, uint64_t hash)
{
    size_t length = 0;
    while (index->slots && index->slots[(hash + length) & index->mask].id_plus_one)
        length++;
    return length;
}

size_t id_index_memory(const struct id_index *index)
{
    return capacity(index) * sizeof *index->slots;
}

void id_index_deinit(struct id_index *index)
{
    free(index->slots);
    *index = (struct id_index){ 0 };
}
