// What a blocked thread waits for, from its system call and its callers.
#pragma once

#include "record/threads/thread_table.h"
#include "record/waits/entry.h"
#include "source/system/peers.h"

/** Start with a zeroed one, and set the first two fields. */
struct object_finder {
    struct profile *profile;
    struct thread_table *threads;
    struct peers peers;
    /** By module and address: the name of the variable there, which may be "". */
    struct map variables;
    /** By pid and tid: the id that the thread has in its own pid namespace. */
    struct map inner_tids;
    /** By pid and gil_owner(): a tid. */
    struct map gil_owners;
};

static inline struct thread_id thread_ids_of(const struct thread *thread)
{
    return (struct thread_id){ (pid_t)thread->process->pid, (pid_t)thread->tid };
}

void object_finder_deinit(struct object_finder *finder);
/** For when the profile's modules get new ids. */
void object_finder_forget_rows(struct object_finder *finder);

/** Call it right after a walk of the thread. */
void object_finder_note_walk(struct object_finder *finder, const struct thread *thread);
/** Likewise. `stack` is that of the site. */
struct wait_object find_wait_object(struct object_finder *finder, struct thread *waiter,
                                    const struct wait_site *site, stack_id stack);

/** The thread that a lock of the waiter's process names as `owner`; NULL unless it can be that. */
struct thread *find_holder(struct object_finder *finder, struct thread *waiter,
                           const struct wait_object *lock, uint32_t owner);

/** Such as "[file: /etc/hosts]"; 0 for an object that gets no frame. */
frame_id frame_of_object(struct frame_table *frames, const struct wait_object *object);
