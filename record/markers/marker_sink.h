// Turns the records of a lane into the profile's markers, and pairs up the ends of spans.
#pragma once

#include "base/map.h"
#include "record/markers/marker_threads.h"
#include "record/markers/tick_clock.h"

/** What all lanes share. */
struct marker_sink {
    struct profile *profile;
    /** The profile's time 0. */
    uint64_t epoch;
    struct marker_threads threads;
    bool wants_ticks;
    struct tick_clock ticks;
};

/** A record that has been checked. */
struct marker_event {
    /** On our CLOCK_MONOTONIC. */
    uint64_t time;
    uint64_t key;
    uint32_t tid;
    uint32_t pid_namespace;
    const char *name;
    const char *detail;
};

/** Those of one lane. A zeroed one is empty. */
struct open_spans {
    struct map by_key;
    /** How often the lane has lost records, among which may have been the end of a span. */
    uint64_t gaps;
};

void open_spans_deinit(struct open_spans *spans);

static inline void marker_sink_lose(struct marker_sink *sink, uint64_t count)
{
    sink->profile->facts.lost_markers += count;
}

void marker_sink_instant(struct marker_sink *sink, const struct marker_event *event);
void marker_sink_begin(struct marker_sink *sink, struct open_spans *spans,
                       const struct marker_event *event);
void marker_sink_end(struct marker_sink *sink, struct open_spans *spans,
                     const struct marker_event *event);

/**
 * Adds the open spans as unfinished ones, up to the time `until` or the end of their thread. Unless
 * `is_final`, they stay open.
 */
void marker_sink_add_unfinished(struct marker_sink *sink, struct open_spans *spans, uint64_t until,
                                bool is_final);
