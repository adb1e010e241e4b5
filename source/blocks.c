#include "source/blocks.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"

struct entry {
    size_t size;
    alignas(uint64_t) uint8_t bytes[];
};

static void free_blocks(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

void blocks_deinit(struct blocks *blocks)
{
    free_blocks(blocks->first);
    free_blocks(blocks->spare);
}

static void add_spare(struct blocks *blocks, struct block *block)
{
    block->next = blocks->spare;
    blocks->spare = block;
    blocks->spare_count++;
}

static struct block *create_block(size_t size)
{
    struct block *block = xmalloc(sizeof *block + size);
    block->size = size;
    return block;
}

void blocks_reserve(struct blocks *blocks, size_t bytes)
{
    blocks->max_spare = bytes / blocks->block_bytes;
    while (blocks->spare_count < blocks->max_spare)
        add_spare(blocks, create_block(blocks->block_bytes));
}

static size_t entry_size(size_t size)
{
    return (sizeof(struct entry) + size + alignof(struct entry) - 1) & -alignof(struct entry);
}

size_t blocks_growth(const struct blocks *blocks, size_t size)
{
    bool fits = blocks->last && entry_size(size) <= blocks->last->size - blocks->last->used;
    return fits ? 0 : MAX(entry_size(size), blocks->block_bytes);
}

static void add_block(struct blocks *blocks, size_t size)
{
    struct block *block = blocks->spare;
    if (block && block->size >= size) {
        blocks->spare = block->next;
        blocks->spare_count--;
    } else {
        block = create_block(size);
    }
    block->next = NULL;
    block->used = 0;
    *(blocks->last ? &blocks->last->next : &blocks->first) = block;
    blocks->last = block;
    blocks->busy_bytes += block->size;
}

void *blocks_append(struct blocks *blocks, size_t size)
{
    size_t growth = blocks_growth(blocks, size);
    if (growth)
        add_block(blocks, growth);
    struct entry *entry = (struct entry *)(blocks->last->bytes + blocks->last->used);
    entry->size = entry_size(size);
    blocks->last->used += entry->size;
    return entry->bytes;
}

struct block *blocks_take(struct blocks *blocks)
{
    blocks->last = NULL;
    return TAKE(blocks->first);
}

void *block_next(struct block *block, size_t *offset)
{
    if (*offset == block->used)
        return NULL;
    struct entry *entry = (struct entry *)(block->bytes + *offset);
    *offset += entry->size;
    return entry->bytes;
}

struct block *blocks_recycle(struct blocks *blocks, struct block **taken)
{
    struct block *block = *taken;
    *taken = block->next;
    blocks->busy_bytes -= block->size;
    if (blocks->spare_count == blocks->max_spare)
        return block;
    add_spare(blocks, block);
    return NULL;
}
