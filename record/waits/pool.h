// States that are too short and too many for a row each. Their total is exact, and is divided among
// some instants that fell within them. So a filter by time finds only what happened then.
#pragma once

#include "record/waits/entry.h"

/** A zeroed one is empty. */
struct pool {
    /** The time that is in no entry yet. */
    uint64_t ns;
    /** Their weights are only in proportion. */
    struct entries instants;
    /** It stands for all of the time if no instant comes. */
    struct entry latest;
    /** For pool_sample(): how much more time comes before the next instant. */
    uint64_t gap;
};

/** Adds a state that lasts its weight. The caller chooses the instants. */
void pool_add(struct pool *pool, struct entry state);
/** Likewise, but it takes an instant for about every `period` of the pool's time. */
void pool_sample(struct pool *pool, struct entry state, uint64_t period);
/** Adds the moment `time` of a state, for the time `period` around it. */
void pool_add_instant(struct pool *pool, struct entry state, uint64_t time, uint64_t period);

/** Moves the time into `entries`. Unless `is_final`, it stays until there is an instant. */
void pool_settle(struct pool *pool, bool is_final, struct entries *entries);
