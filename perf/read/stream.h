// Makes one stream of events out of the inboxes' letters, and keeps the books that they touch.
#pragma once

#include "perf/read/accounting.h"
#include "perf/read/breakpoints.h"
#include "perf/read/fork_races.h"
#include "perf/read/forkers.h"
#include "perf/read/merge.h"
#include "perf/read/overlap.h"
#include "perf/read/process_filter.h"
#include "source/live/targets.h"
#include "source/queue.h"

struct stream_options {
    /** The drain's alone until it has stopped. */
    struct perf_events *perf;
    const struct targets *targets;
    struct queue *queue;
    struct stack_reach *reach;
    const _Atomic enum urgency *urgency;
    /** The targets ran while their events were opened. */
    bool attached;
    bool paused;
    /** It starts with an anchor, and gets its targets through drain_adopt(). */
    bool adopts;
    /** Stands between CPU-wide perf events and the queue. Else NULL. */
    struct process_filter *filter;
};

/** For one thread at a time. It must not move. */
struct stream {
    struct stream_options options;
    struct perf_events *perf;
    struct merger merger;
    struct forkers forkers;
    struct breakpoints breakpoints;
    struct throttles throttles;
    struct overlap overlap;
    struct fork_races races;
    struct accounting accounting;
    /** Living threads: with PLAN_BUSY, those that have inherited events; if it adopts, all. */
    struct map heirs;
    /** UINT64_MAX while paused. */
    uint64_t sampling_since;
    /** Births less exits. */
    int64_t thread_balance;
    bool has_urgent_sample;
    /** Since the last count. */
    bool has_lost;
    bool has_ended;
};

void stream_init(struct stream *stream, const struct stream_options *options);
void stream_deinit(struct stream *stream);

/** Puts the letters into the queue. Its arguments and result are those of merger_run(). */
uint64_t stream_advance(struct stream *stream, uint64_t limit, uint64_t spare_from);
/** Likewise, and leaves no sample to a reader. */
void stream_catch_up(struct stream *stream, uint64_t limit);

/** For an event that no ring has. */
void stream_pass_on(struct stream *stream, const struct event *event);
/** The same, as an event_handler whose context is the stream. */
void stream_handle(const struct event *event, void *stream);
/** Tells of the targets' CPU time as last counted, and of the losses that the counts show. */
void stream_tell_cpu_ns(struct stream *stream, uint64_t time);

void stream_add_heir(struct stream *stream, struct thread_id thread);

static inline bool stream_is_paused(const struct stream *stream)
{
    return stream->sampling_since == UINT64_MAX;
}
