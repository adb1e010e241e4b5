// Entries of any size, in the order of their writing, in blocks that are used again.
#pragma once

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

struct block {
    struct block *next;
    size_t size;
    size_t used;
    alignas(uint64_t) uint8_t bytes[];
};

/** Start with a zeroed one, and set the first two fields. Its owner does the locking. */
struct blocks {
    /** A larger entry gets a block of its own. */
    size_t block_bytes;
    /** Enough for a reader who keeps up. What a stall took is given back. */
    size_t max_spare;

    /** Of the blocks that are filled, or being read. */
    size_t busy_bytes;
    struct block *first;
    struct block *last;
    /** A stack, so that a reader who keeps up has the same few blocks in its cache. */
    struct block *spare;
    size_t spare_count;
};

/** All that was taken must have been recycled. */
void blocks_deinit(struct blocks *blocks);

/** Has spare blocks of that many bytes from now on, so that no entry has to wait for malloc(). */
void blocks_reserve(struct blocks *blocks, size_t bytes);

/** By how much an entry of this size would raise `busy_bytes`. */
size_t blocks_growth(const struct blocks *blocks, size_t size);
/** Room for an entry. */
void *blocks_append(struct blocks *blocks, size_t size);

/** All entries so far, which can then be read with no lock. */
struct block *blocks_take(struct blocks *blocks);
/** Returns the entry at `offset`, and moves that on; NULL at the end of the block. */
void *block_next(struct block *block, size_t *offset);
/** Moves `*taken` on to the next block. Returns one to free, after unlocking, or NULL. */
struct block *blocks_recycle(struct blocks *blocks, struct block **taken);
