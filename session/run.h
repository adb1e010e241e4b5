// One run of a session: the program that it has launched, if any, and all that records it.
#pragma once

#include "record/recorder.h"
#include "session/finder.h"
#include "session/launch.h"
#include "session/options.h"
#include "session/resident.h"
#include "session/usage.h"

struct run {
    struct profile *profile;
    /** The first of a list. It tells of the targets, and its end is the run's. */
    struct source *source;
    struct recorder *recorder;
    /** NULL unless a service is recorded. */
    struct finder *finder;
    /** Watches the sources and `timer`. */
    int poller;
    /** A timerfd, which is the caller's to set. */
    int timer;
    struct launch child;
    /** -1 until the child has been reaped. */
    int child_status;

    // Private.
    /** The sources that the run has opened, if any. */
    struct source *sampler;
    const struct session_options *options;
    struct usage_meter usage;
    struct source *heap;
    struct resident_watch resident;
    uint64_t epoch;
    /** As they were before the launch. */
    struct profile_facts earlier_facts;
    uint64_t earlier_reaped_ns;
    bool was_delayed;
};

#define RUN_CLOSED                                                                                 \
    (struct run)                                                                                   \
    {                                                                                              \
        .poller = -1, .timer = -1, .child_status = -1, .usage = USAGE_METER_CLOSED                 \
    }

/**
 * A program is forked, and held until run_release(). `epoch` is the profile's time 0. Where either
 * fails, the run is left closed.
 */
MUST_CHECK struct error *run_open(struct run *run, const struct session_options *options,
                                  struct profile *profile, uint64_t epoch);
/** For `status_ret`, see launch_release(). */
MUST_CHECK struct error *run_release(struct run *run, char *const *command, int *status_ret);
/** Detaches, and leaves it as RUN_CLOSED. The target runs on. */
void run_close(struct run *run);

/** Reads one batch of events. */
MUST_CHECK struct error *run_step(struct run *run);
/** Whether the launched program has ended. It never waits. */
bool run_reap(struct run *run);
/** Stops sampling, and adds the last samples and the program's fate. */
MUST_CHECK struct error *run_stop(struct run *run);
