// Notes now and then how much memory the target's processes have resident.
#pragma once

#include "profile/profile.h"
#include "source/source.h"

/** A zeroed one is ready. Times are the profile's. */
struct resident_watch {
    /** NULL, or the source whose shared memory is in the processes too. */
    const struct source *heap;
    /** Look less often. */
    bool is_thrifty;
    uint64_t first_look;
    uint64_t next_look;
    uint64_t bytes;
};

/** Adds a row to the profile if a look is due, and finds a change. */
void resident_watch_step(struct resident_watch *watch, struct profile *profile, uint64_t now);
