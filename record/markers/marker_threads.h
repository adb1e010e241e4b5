// Finds the profile's thread for the ids that a marker carries.
#pragma once

#include "profile/memory/copier.h"

struct thread_alias {
    /** 0 for ours. */
    uint32_t pid_namespace;
    uint32_t tid;
    thread_id thread;
};

/** Start with a zeroed one, and set the first field. */
struct marker_threads {
    const struct profile *profile;
    /** The inode of our own pid namespace. */
    uint32_t own_namespace;
    /** Some program is in another, so each thread is asked for its tid there. */
    bool has_foreigners;
    /** The profile's threads under each name that they have, and an index of that by tid. */
    VECTOR(struct thread_alias) aliases;
    struct id_index index;
    /** How many of the profile's threads have their plain alias, and their foreign one. */
    size_t known;
    size_t asked;
};

void marker_threads_deinit(struct marker_threads *threads);

/** Takes in the threads that the profile has gained. Call it soon, while /proc still shows them. */
void marker_threads_update(struct marker_threads *threads);
/** Keeps the aliases of the threads that have been copied. */
void marker_threads_copy_rows(struct marker_threads *threads, struct copier *copier);

/** Whether a marker's `pid_namespace` is known not to be ours. */
static inline bool marker_threads_is_foreign(const struct marker_threads *threads,
                                             uint32_t pid_namespace)
{
    return pid_namespace && threads->own_namespace && pid_namespace != threads->own_namespace;
}

/** The thread that had those ids at the profile's `time`, or NO_THREAD. */
thread_id marker_threads_find(struct marker_threads *threads, uint32_t pid_namespace, uint32_t tid,
                              uint64_t time);
