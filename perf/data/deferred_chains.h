// Gives samples the user call chains that the kernel deferred.
//
// Since Linux 6.19, a sample may end its chain with a cookie. When the thread goes back to user
// code, one record brings the rest for all its samples with that cookie.
#pragma once

#include "base/map.h"
#include "source/event.h"

/** Start with a zeroed one, and set the first two fields. */
struct deferred_chains {
    /** Takes each sample once: with its chain, or without if that will not come. */
    void (*give)(struct event *sample, void *context);
    void *context;

    struct map by_tid;
    size_t held_bytes;
};

// Call these in order of time.
void deferred_chains_add_sample(struct deferred_chains *chains, struct event *sample,
                                uint64_t cookie);
/** `record` has its header. One that is damaged brings no chain. */
void deferred_chains_add_record(struct deferred_chains *chains, uint32_t tid, struct span record);
/** The thread's user stack is gone, by an exit or an exec. */
void deferred_chains_end_thread(struct deferred_chains *chains, uint32_t tid);
/** Gives all samples that still wait. */
void deferred_chains_flush(struct deferred_chains *chains);
/** Drops them. */
void deferred_chains_deinit(struct deferred_chains *chains);
