// Whatever keeps ids of a live profile's rows from one step to the next: a source, a file, a
// screen.
//
// Before rows go, retention calls the operations in the order in which they stand here.
#pragma once

#include "profile/memory/copier.h"

/**
 * Each may be NULL. The first holder is the one that makes rows. It is asked for its consent last,
 * since it may have to wait, and copies last, so that its caches keep just what others have kept.
 */
struct id_holder_ops {
    /** Its own memory that grows with the rows, and that a compaction frees. */
    size_t (*weigh)(void *self);
    /** False puts a compaction off. An urgent one is worth a short wait. */
    bool (*allows_compaction)(void *self, bool is_urgent);
    /** Samples or other rows are about to go: the last chance to add, count or write them. */
    void (*settle)(void *self);
    /** In a compaction: copies the rows that it needs, and takes their new ids. */
    void (*copy_rows)(void *self, struct copier *copier);
    /**
     * The rows have gone. After a compaction all other ids and strings are void; else `renumbering`
     * is NULL, and only the logs have changed.
     */
    void (*follow)(void *self, const struct renumbering *renumbering);
};

struct id_holder {
    const struct id_holder_ops *ops;
    void *self;
};

struct id_holders {
    VECTOR_FIELDS(struct id_holder);
};

static inline void id_holders_follow(const struct id_holders *holders,
                                     const struct renumbering *renumbering)
{
    vector_for_each (holder, holders)
        if (holder->ops->follow)
            holder->ops->follow(holder->self, renumbering);
}
