#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    /** In a table that is half empty, chance gives no such run of entries. */
    SUSPECT_RUN = 256
};

static size_t home_of(const struct map *map, uint64_t key)
{
    return UNLIKELY(map->is_secret) ? secret_hash(key, 0) : hash_u64(key);
}

/** The entry that holds `key`, or the empty one where it would go. */
static struct map_entry *find(const struct map *map, uint64_t key)
{
    for (size_t position = home_of(map, key);; position++) {
        struct map_entry *entry = &map->entries[position & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

static void rebuild(struct map *map, size_t capacity)
{
    struct map old = *map;
    map->capacity = capacity;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    map_for_each (entry, &old)
        *find(map, entry->key) = *entry;
    free(old.entries);
}

/** Looks both ways, since keys with neighbouring homes make a run too. */
static bool is_in_long_run(const struct map *map, const struct map_entry *entry)
{
    size_t at = (size_t)(entry - map->entries), mask = map->capacity - 1, before = 0, after = 0;
    while (map->entries[(at - before - 1) & mask].value)
        before++;
    while (map->entries[(at + after + 1) & mask].value)
        after++;
    return before + after >= SUSPECT_RUN;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count >= map->capacity / 2)
        rebuild(map, MAX(map->capacity * 2, 16));
    struct map_entry *entry = find(map, key);
    bool is_new = !entry->value;
    *entry = (struct map_entry){ key, value };
    map->count += is_new;
    if (is_new && !map->is_secret && is_in_long_run(map, entry)) {
        map->is_secret = true;
        rebuild(map, map->capacity);
    }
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
