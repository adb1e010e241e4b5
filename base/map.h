// A hash map from integers to pointers that are not NULL. A zeroed map is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
    /** It has met keys that were made to collide. Its order now differs from run to run. */
    bool is_secret;
};

/** Returns NULL where `key` is absent. */
void *map_get(const struct map *map, uint64_t key);
/** Adds or replaces. */
void map_put(struct map *map, uint64_t key, void *value);
/** Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);
/** For values that are each one block from malloc(). */
void map_free_all(struct map *map);

/** The first entry in use at or after `position`, or NULL. */
struct map_entry *map_next(const struct map *map, size_t position);

/** `entry` points at each entry in turn. The body must not add or remove any. */
#define map_for_each(entry, map)                                                                   \
    for (struct map_entry *entry = map_next(map, 0); entry;                                        \
         entry = map_next(map, (size_t)((entry) - (map)->entries) + 1))
