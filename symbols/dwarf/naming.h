// Bounds and caches the work on a name, whose parts refer to each other.
#pragma once

#include "symbols/dwarf/entry.h"

/** The work on one name. It is bounded, since damaged entries may refer to themselves. */
struct naming {
    /** Of the unit in which it began. */
    const struct unit_bases *bases;
    /** A local type is named after its function, in whichever way that one is spelled. */
    char *(*spell_function)(struct naming *naming, struct entry function);
    unsigned depth;
    unsigned steps;
    bool is_cut;
};

static inline bool naming_enter(struct naming *naming)
{
    bool allowed = naming->depth < 128 && naming->steps++ < 20000;
    naming->depth += allowed;
    naming->is_cut |= !allowed;
    return allowed;
}

static inline void naming_leave(struct naming *naming)
{
    naming->depth--;
}

/** What `make` returns for `entry`, which it is asked only once; "" where that can't be had. */
const char *cached_name(struct naming *naming, struct entry entry,
                        char *(*make)(struct naming *, struct entry));

/** NULL where it has none. */
const char *entry_function_name(struct naming *naming, struct entry entry);
