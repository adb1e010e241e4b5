// Drops the rows of a live profile that nothing refers to, and numbers the others anew.
#pragma once

#include "profile/memory/holder.h"

struct compaction {
    /** Threads that were alive after this time stay. */
    uint64_t threads_since;
    /** All modules and frames stay, and keep their ids. */
    bool keeps_frames;
};

/** Calls each holder's copy_rows() and follow(). The profile stays where it is. */
void profile_compact(struct profile *profile, struct compaction compaction,
                     const struct id_holders *holders);
