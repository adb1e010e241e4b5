// Wall time: what each thread did between its samples.
//
// Switch events tell exactly when a thread ran, was preempted or was blocked. Where it was blocked
// is known only from a snapshot that is taken while it still is. Each long wait gets one, and short
// ones are sampled by the source's looks. docs/internals/sampling.md has the rest.
#pragma once

#include "record/time/pauses.h"
#include "record/waits/objects.h"

struct wall;

struct wall *wall_create(struct stacker *stacker, struct object_finder *objects,
                         const struct pauses *pauses);
/** Call it before thread_table_deinit(). */
void wall_destroy(struct wall *wall);

/** Call for every event, after the thread table has seen it. */
void wall_on_event(struct wall *wall, const struct event *event);
/** Call once all events up to `time` are in. Returns whether the next batch should come soon. */
bool wall_end_batch(struct wall *wall, uint64_t time);
/** Puts the rest of the thread's time into the profile, and forgets it. */
void wall_end_thread(struct wall *wall, struct thread *thread, uint64_t time);
/**
 * Puts all time up to `time` into the profile, unless it is paused. `was_deaf`: switches have been
 * missed, so each thread's state is looked up.
 */
void wall_flush(struct wall *wall, uint64_t time, bool was_deaf);

void wall_copy_rows(struct wall *wall, struct copier *copier);
