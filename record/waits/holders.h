// Who holds the locks that threads wait for, and what it does meanwhile.
//
// A lock changes hands while a thread sleeps on it, so its owner is sampled: with each snapshot of
// a waiter, and after each batch of events. A blocked owner gets a snapshot too. For one that runs,
// the source reads the lock with each CPU sample, and the latest sample that had it held stands in.
// A lock with no owner field is sampled likewise, and learns its holders later: see wakers.h.
#pragma once

#include "record/waits/objects.h"

struct holders;

struct holders *holders_create(struct stacker *stacker, struct object_finder *objects);
void holders_destroy(struct holders *holders);

/** For the site of a look. `owner_site` is the look's too. */
void holders_note_look(struct holders *holders, struct thread *waiter,
                       const struct wait_object *object, const struct wait_site *site,
                       const struct wait_site *owner_site);
/** For a thread that has just been seen to wait for the lock. */
void holders_look_now(struct holders *holders, struct thread *waiter,
                      const struct wait_object *object);
/** `stack` is that of the sample. */
void holders_note_sample(struct holders *holders, struct thread *thread,
                         const struct sample_event *sample, stack_id stack);
/** For each wait of any thread, as it ends. */
void holders_note_wait(struct holders *holders, const struct thread *thread, uint64_t start,
                       uint64_t end, const struct wait_place *place);
/** For an EVENT_BREAKPOINT. */
void holders_note_hit(struct holders *holders, struct thread *thread, const struct event *hit);
/** `is_flood`: the target switches so often that it pays for all that sps does beside it. */
void holders_end_batch(struct holders *holders, uint64_t time, bool is_flood);

/** Adds the rows of `waits` for a blocked entry, whose sample is `row`. */
void holders_add_rows(struct holders *holders, struct thread *waiter, const struct entry *entry,
                      const struct profile_sample *row);
/** Adds those that wait for a waker, with no holder. */
void holders_flush(struct holders *holders);

void holders_copy_rows(struct holders *holders, struct copier *copier);
