// Mends the sampling of threads that start many short threads or processes, and of those.
//
// Where the kernel switches between a thread and its child, it swaps their events, and a child that
// exits takes the parent's unfinished period along. An event that is not inherited stops that, so a
// forker gets one as its guard. It also gets a second timer, for its children to inherit (youth.h).
// Both cost the target time, so they come only while births are frequent.
#pragma once

#include "perf/read/inbox.h"

#define FORKERS_PARTS 16

/** An event of ours on a forker. */
struct forker_event {
    int fd;
    /** For a guard its thread, and for a timer its channel. */
    uint32_t key;
    /** Whom a timer's samples signal, as in `struct channel`. */
    pid_t signalled_tid;
};

struct forkers {
    struct perf_events *perf;
    struct inbox *inboxes;
    /** Rises with each birth, and falls with each sample of a thread that needs no second timer. */
    uint64_t churn;
    uint64_t last_birth;
    /** Sets of tids: those that have forked, and those whose children inherit a timer. */
    struct map parents;
    struct map timed;
    VECTOR(struct forker_event) guards;
    VECTOR(struct forker_event) timers;
    /** The range of periods has parts, and each is to get as many births as the others. */
    uint32_t births_by_part[FORKERS_PARTS];
    size_t part;
    uint64_t period_ns;
    uint64_t seed;
    uint64_t next_draw_at;
};

void forkers_init(struct forkers *forkers, struct perf_events *perf, struct inbox *inboxes);
void forkers_deinit(struct forkers *forkers);

/** Takes each sample, fork and exit, while sampling. */
void forkers_follow(struct forkers *forkers, const struct letter *letter);
/** Draws the period of the next children, and closes timers of no use. Call it after births. */
void forkers_steer(struct forkers *forkers, uint64_t now);
void forkers_close_timers(struct forkers *forkers);
/** Whether another birth is likely soon. */
bool forkers_are_busy(const struct forkers *forkers, uint64_t now);
