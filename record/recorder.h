// Turns the events of a source into a profile.
#pragma once

#include "perf/source.h"
#include "profile/profile.h"
#include "record/pauses.h"

struct recorder_options {
    /** The profile's time 0 on the source's clock; 0 for the time of its first event. */
    uint64_t epoch;
    /** Skip DWARF: no inlined calls, files or lines. */
    bool no_inline;

    /** Account for the time between samples too. The source must tell of switches. */
    bool wall;
};

struct recorder;

/** Borrows `source` and `profile`. Set `facts.start_unix_ns` first, if it is known. */
MUST_CHECK struct error *recorder_create(struct source *source, struct profile *profile,
                                         const struct recorder_options *options,
                                         struct recorder **ret);
void recorder_destroy(struct recorder *recorder);
DEFINE_GUARD(recorder)

struct pauses *recorder_pauses(struct recorder *recorder);

/** For a live source: call it with each target, before a launched one is let go. */
void recorder_take_markers_of(struct recorder *recorder, pid_t pid, bool is_running);

/** Reads one batch of events. The profile is sound after a failure too. */
MUST_CHECK struct error *recorder_step(struct recorder *recorder);
/** Once the source has ended: adds the samples that were held, and waits for all names. */
void recorder_finish(struct recorder *recorder);
/** Drops every stack_id that it keeps, so that the profile's stacks can be numbered anew. */
void recorder_forget_stacks(struct recorder *recorder);
