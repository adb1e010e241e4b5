// Notes now and then how much memory the target's processes have resident.
#pragma once

#include "profile/profile.h"

/** A zeroed one is ready. Times are the profile's. */
struct resident_watch {
    /** So much of each process's shared memory may be that of sps. */
    uint64_t own_shared_bytes;
    uint64_t first_look;
    uint64_t next_look;
    uint64_t bytes;
};

/** Adds a row to the profile if a look is due, and finds a change. */
void resident_watch_step(struct resident_watch *watch, struct profile *profile, uint64_t now);
