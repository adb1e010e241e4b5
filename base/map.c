#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

/** The entry that holds `key`, or the empty one where it would go. */
static struct map_entry *find(const struct map *map, uint64_t key)
{
    for (size_t position = hash_u64(key);; position++) {
        struct map_entry *entry = &map->entries[position & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    map_for_each (entry, &old)
        *find(map, entry->key) = *entry;
    free(old.entries);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count >= map->capacity / 2)
        grow(map);
    struct map_entry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){ key, value };
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_entry *hole = map->count ? find(map, key) : NULL;
    if (!hole || !hole->value)
        return NULL;
    void *removed = hole->value;
    hole->value = NULL;
    map->count--;

    // The hole would hide the entries that probed past it: place them again.
    for (size_t position = (size_t)(hole - map->entries) + 1;; position++) {
        struct map_entry *next = &map->entries[position & (map->capacity - 1)];
        if (!next->value)
            return removed;
        struct map_entry moved = *next;
        next->value = NULL;
        *find(map, moved.key) = moved;
    }
}

struct map_entry *map_next(const struct map *map, size_t position)
{
    for (; position < map->capacity; position++)
        if (map->entries[position].value)
            return &map->entries[position];
    return NULL;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

void map_free_all(struct map *map)
{
    map_for_each (entry, map)
        free(entry->value);
    map_deinit(map);
}
