// A hash index over an array that the caller keeps, for interning. A zeroed index is empty.
//
//     id_index_for_each_match (id, &index, hash)
//         if (equal(&items[id], wanted))
//             return id;
//     id_index_add(&index, hash, count);
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_slot {
    uint32_t hash;
    /** 0 in an empty slot. */
    uint32_t id_plus_one;
};

struct id_index {
    struct id_slot *slots;
    uint32_t mask;
    uint32_t count;
};

/** Sets `id` to each id that was added with `hash`; only its low 32 bits count. */
#define id_index_for_each_match(id, index, hash)                                                   \
    for (uint32_t id, id##_hash = (uint32_t)(hash), id##_slot = id##_hash;                         \
         id_index_next(index, id##_hash, &id##_slot, &(id));)

static inline bool id_index_next(const struct id_index *index, uint32_t hash, uint32_t *position,
                                 uint32_t *id_ret)
{
    if (!index->slots)
        return false;
    for (;;) {
        struct id_slot slot = index->slots[(*position)++ & index->mask];
        if (!slot.id_plus_one)
            return false;
        if (slot.hash == hash) {
            *id_ret = slot.id_plus_one - 1;
            return true;
        }
    }
}

void id_index_add(struct id_index *index, uint64_t hash, size_t id);
/** How many slots a search for `hash` passes if it finds nothing. */
size_t id_index_search_length(const struct id_index *index, uint64_t hash);
size_t id_index_memory(const struct id_index *index);
void id_index_deinit(struct id_index *index);
