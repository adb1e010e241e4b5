// The single calls of a trace that a query keeps: those that touch its times, with their callers.
#pragma once

#include "profile/call_steps.h"
#include "profile/query/query.h"

struct call_event {
    /** Only at its exit are a call's end, duration and self time known. */
    bool is_exit;
    path_id path;
    struct single_call call;
    /** Of its thread, whatever name that had. */
    thread_id own_row;
};

static inline uint64_t call_event_time(const struct call_event *event)
{
    return event->is_exit ? event->call.end : event->call.start;
}

struct thread_walk;

/** It decodes as it goes, so its memory does not grow with the number of calls. */
struct call_walk {
    struct query *query;

    // Private.
    struct step_readers readers;
    /** Those that the query keeps. */
    struct span_cover times;
    /** A heap, by the time of their next events. */
    VECTOR(struct thread_walk *) threads;
};

/** Borrows a query that has been run. `thread` is one thread, or NO_THREAD for all. */
void call_walk_init(struct call_walk *walk, struct query *query, thread_id thread);
void call_walk_deinit(struct call_walk *walk);
/** Entries and exits, in order of time. Every entry gets its exit. Returns false at the end. */
bool call_walk_next(struct call_walk *walk, struct call_event *ret);

struct call_events {
    VECTOR_FIELDS(struct call_event);
};

/**
 * Replaces the content of `ret` with the exits of the longest calls, at most `limit`, by thread and
 * then by start. A call's callers are among them. Returns how many calls there are in all.
 */
uint64_t query_longest_calls(struct query *query, size_t limit, struct call_events *ret);

/** Calls `visit` for each stretch of self time within `time` that passes the rest of the filter. */
void query_each_stretch(struct query *query, struct time_range time,
                        void (*visit)(const struct profile_sample *stretch, path_id path,
                                      void *context),
                        void *context);
