// Wall time: what each thread did between its samples.
//
// Switch events tell exactly when a thread ran, was preempted or was blocked. Where it was blocked
// is known only from a snapshot that is taken while it still is. That catches every long wait, and
// short ones in proportion to their length; the short ones that are caught stand for those missed.
// docs/wall-time.md has the rest.
#pragma once

#include "profile/memory/copier.h"
#include "source/event.h"

struct thread_table;
struct stacker;
struct thread;

/** Time in one state and stack that is not in the profile yet. */
struct wall_share {
    /** Its weight is the time. */
    struct profile_sample sample;
    /** Its claim to the time of the waits that were missed. */
    uint64_t claim;
    uint32_t stretch;
};

/** Time blocked with no snapshot. */
struct missed_waits {
    uint64_t since;
    uint64_t duration;
    uint32_t stretch;
};

/** A zeroed one is not being accounted for yet. */
struct wall_thread {
    /** The time up to which it is accounted for, and its state since. */
    uint64_t since;
    enum thread_state state;
    /** When that state began. */
    uint64_t entered;
    /** It is in the list of active threads. */
    bool is_listed;
    /** We have no right to a snapshot. */
    bool was_refused;

    /** The latest snapshot: its time (else 0), what it showed, and the time since the last. */
    uint64_t seen_at;
    struct profile_sample seen;
    uint64_t seen_gap;
    /** The start of the wait that it was taken for. It may show a later one. */
    uint64_t seen_for;

    VECTOR(struct wall_share) shares;
    /** When the first of the shares began. */
    uint64_t opened;
    /** Time is summed up only within a stretch: one long state, or the short ones between two. */
    uint32_t stretch;
    VECTOR(struct missed_waits) missed;
    /** Time on a CPU less the weight of the samples. */
    int64_t unseen;
    /** Where states are polled: the time that it was not blocked, less its CPU time. */
    int64_t awake;
    /** Time that is known to have been spent waiting for a CPU, by the scheduler's own count. */
    uint64_t runnable_total;
    bool has_woken;
};

static inline void wall_thread_deinit(struct wall_thread *thread)
{
    vector_deinit(&thread->shares);
    vector_deinit(&thread->missed);
}

void wall_thread_copy_rows(struct wall_thread *thread, struct copier *copier);

struct wall;

struct wall *wall_create(struct stacker *stacker, struct thread_table *thread_table);
void wall_destroy(struct wall *wall);

/** Call for every event, after the family has seen it. */
void wall_on_event(struct wall *wall, const struct event *event);
/** Call once all events up to `time` are in. Returns whether the next batch should come soon. */
bool wall_end_batch(struct wall *wall, uint64_t time);
/** Puts the rest of the thread's time into the profile. */
void wall_end_thread(struct wall *wall, struct thread *thread, uint64_t time);
/**
 * Puts all time up to `time` into the profile, unless it is paused. `was_deaf`: switches have been
 * missed, so each thread's state is looked up.
 */
void wall_cut(struct wall *wall, uint64_t time, bool was_deaf);
