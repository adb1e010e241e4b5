// What threads wait for. A wait for a file, a peer or a named lock ends in a frame for that object,
// under its "[blocked: SYSCALL]". A wait for a lock or a condition also has rows in `waits`.
#pragma once

#include "profile/profile.h"

#define FREE_LOCK_NAME "[free]"

/** Such as "mutex". */
const char *wait_kind_name(enum wait_kind kind);

static inline bool wait_is_for_lock(enum wait_kind kind)
{
    return kind >= WAIT_MUTEX && kind <= WAIT_FILE_LOCK;
}

static inline struct profile_sample sample_of_wait(const struct profile_wait *wait,
                                                   measure_id measure)
{
    return (struct profile_sample){ wait->time,
                                    wait->weight,
                                    wait->stack,
                                    wait->thread,
                                    .state = wait->is_instant ? SAMPLE_TAKEN : SAMPLE_BLOCKED,
                                    .measure = measure };
}

/** Its symbol or path, or else its address. The caller frees it. */
char *wait_object_name(const struct profile *profile, string_id name, uint64_t avma);

/** Has every wait end in its "[blocked: SYSCALL]", and erases all paths and peers. */
void profile_drop_wait_objects(struct profile *profile);
