// The thread that empties the inboxes into the queue, in order of time, and does nothing slow.
#pragma once

#include "perf/read/stream.h"

struct drain;

MUST_CHECK struct error *drain_start(const struct stream_options *options, struct drain **ret);
/** Stops it first. */
void drain_destroy(struct drain *drain);

/** Starts the sampling of a drain that is paused. */
void drain_resume(struct drain *drain);
void drain_pause(struct drain *drain);
/** Returns when all events up to now, and a count, are in the queue. */
void drain_catch_up(struct drain *drain);
/** Returns when sampling is off, and the last event and the final counts are in the queue. */
void drain_stop(struct drain *drain);

/** As `set_breakpoints` of a source. */
bool drain_set_breakpoints(struct drain *drain, const struct breakpoint_wish *wish);

/** Follows a process. Returns 0, or an errno: EEXIST if it does already. */
MUST_CHECK int drain_adopt(struct drain *drain, pid_t pid);

// For the busy finder's thread.

/** Whether the thread has events, its own or inherited. */
bool drain_watches(struct drain *drain, pid_t tid);
/** Returns whether the thread now has events: the plan may have no room for more. */
bool drain_watch_late(struct drain *drain, struct thread_id thread);
/** Adds to the targets' CPU time, unless sampling is paused. Returns what it added. */
uint64_t drain_count_unwatched(struct drain *drain, uint64_t ns);
