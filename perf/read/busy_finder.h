// For PLAN_BUSY: the thread that looks in /proc for threads that run and have no perf events. It
// has events opened for them, and counts the time that they ran unseen.
#pragma once

#include "perf/read/drain.h"

struct busy_findings {
    /** The threads that got events through it. */
    uint64_t late_threads;
    uint64_t unwatched_ns;
};

struct busy_finder;

/** Returns once it knows how long each thread has run so far. */
MUST_CHECK struct error *busy_finder_start(const struct targets *targets, struct drain *drain,
                                           struct queue *queue, struct busy_finder **ret);
/** Looks one last time. Accepts NULL, as do the others. */
void busy_finder_stop(struct busy_finder *finder);
void busy_finder_destroy(struct busy_finder *finder);

struct busy_findings busy_finder_findings(const struct busy_finder *finder);
