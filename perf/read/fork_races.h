// A fork takes a while, and what is done to the parent's events meanwhile may miss the child. This
// repairs the events of children that were born during the attach, or during a resume.
#pragma once

#include "perf/open/perf_events.h"

struct fork_races {
    struct perf_events *perf;
    /** Until these times, a fork may have been under way during the attach, or the last resume. */
    uint64_t attach_doubt_until;
    uint64_t resume_doubt_until;
    /** The watched threads that have forked since the attach. */
    struct map forkers;
    bool child_may_be_off;
    uint64_t next_enable_at;
};

/** `attached`: the targets ran while their events were opened, which has just been done. */
void fork_races_init(struct fork_races *races, struct perf_events *perf, bool attached);
void fork_races_deinit(struct fork_races *races);

/** Call it once a resume has enabled every event. */
/** A further process has got events. */
void fork_races_note_attach(struct fork_races *races);
void fork_races_note_resume(struct fork_races *races);
/** Takes each EVENT_FORK, and opens events for a child that may have inherited none. */
void fork_races_note_fork(struct fork_races *races, const struct event *fork);
/** Enables the events again if a child may have missed a resume. Call it often, while sampling. */
void fork_races_enable_children(struct fork_races *races);
