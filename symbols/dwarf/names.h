// The names of functions and types, spelled as demangle() spells those of symbols.
#pragma once

#include "symbols/dwarf/entry.h"

/** The name of a function or an inlined call, or NULL. It lives in a unit's cache. */
const char *function_name(struct entry function);

// The rest is for cxx_names.c.

/** The work on one name. It is bounded, since damaged entries may refer to themselves. */
struct naming {
    /** Of the unit in which it began. */
    const struct unit_bases *bases;
    unsigned depth;
    unsigned steps;
};

static inline bool naming_enter(struct naming *naming)
{
    bool allowed = naming->depth < 128 && naming->steps++ < 20000;
    naming->depth += allowed;
    return allowed;
}

static inline void naming_leave(struct naming *naming)
{
    naming->depth--;
}

const char *entry_function_name(struct naming *naming, struct entry entry);
/** What `make` returns for `entry`, which it is asked only once; "" where that can't be had. */
const char *cached_name(struct naming *naming, struct entry entry,
                        char *(*make)(struct naming *, struct entry));
