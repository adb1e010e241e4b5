// For PLAN_BUSY: the thread that looks in /proc for threads that run and have no taps. It has them
// tapped, and counts the time that they ran unseen.
#pragma once

#include "perf/read/drain.h"

struct scout_findings {
    /** The threads that it had tapped. */
    uint64_t late_threads;
    uint64_t unwatched_ns;
};

struct scout;

/** Returns once it knows how long each thread has run so far. */
MUST_CHECK struct error *scout_start(const struct targets *targets, struct drain *drain,
                                     struct scout **ret);
/** Looks one last time. Accepts NULL, as do the others. */
void scout_stop(struct scout *scout);
void scout_destroy(struct scout *scout);

struct scout_findings scout_findings(const struct scout *scout);
