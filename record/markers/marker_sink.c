#include "record/markers/marker_sink.h"

#include "base/alloc.h"

#define MAX_OPEN_SPANS 65536

/** It holds no id of the profile, whose tables may be numbered anew while a span lasts. */
struct open_span {
    struct marker_event begin;
    /** Those of its lane, when it began. */
    uint64_t gaps;
    char texts[];
};

void open_spans_deinit(struct open_spans *spans)
{
    map_free_all(&spans->by_key);
}

static uint64_t profile_time(const struct marker_sink *sink, uint64_t time)
{
    return time - MIN(time, sink->epoch);
}

/** Returns NULL for a thread that isn't recorded, such as the parent of the target. */
static struct profile_marker *add(struct marker_sink *sink, const struct marker_event *begin,
                                  uint64_t end)
{
    struct profile *profile = sink->profile;
    struct profile_marker marker = { .start = profile_time(sink, begin->time) };
    marker.end = MAX(marker.start, profile_time(sink, end));
    marker.thread =
        marker_threads_find(&sink->threads, begin->pid_namespace, begin->tid, marker.start);
    if (marker.thread == NO_THREAD) {
        // In another namespace, it may have ended before /proc could tell who it is. And a trace
        // knows a thread only from its first call.
        profile->facts.lost_markers +=
            profile_is_trace(profile) ||
            marker_threads_is_foreign(&sink->threads, begin->pid_namespace);
        return NULL;
    }
    marker.name = profile_intern_string(profile, begin->name);
    marker.detail = *begin->detail ? profile_intern_string(profile, begin->detail) : 0;
    vector_push(&profile->markers, marker);
    return &vector_last(&profile->markers);
}

void marker_sink_instant(struct marker_sink *sink, const struct marker_event *event)
{
    add(sink, event, event->time);
}

void marker_sink_begin(struct marker_sink *sink, struct open_spans *spans,
                       const struct marker_event *event)
{
    // A key is the address of the span, so one that had it before can't end any more.
    SCOPED(free_guard) struct open_span *abandoned = map_remove(&spans->by_key, event->key);
    if (abandoned && abandoned->gaps == spans->gaps)
        profile_note(sink->profile, NOTE_RECORDING, 0,
                     "spans that never ended are left out, such as those that longjmp() skipped",
                     "Put SPS_SPAN outside the setjmp().");
    else if (abandoned)
        marker_sink_lose(sink, 1);
    if (spans->by_key.count == MAX_OPEN_SPANS) {
        marker_sink_lose(sink, 1);
        return;
    }

    struct open_span *span =
        xmalloc(sizeof *span + strlen(event->name) + strlen(event->detail) + 2);
    *span = (struct open_span){ *event, spans->gaps };
    char *detail = stpcpy(span->texts, event->name) + 1;
    stpcpy(detail, event->detail);
    span->begin.name = span->texts;
    span->begin.detail = detail;
    map_put(&spans->by_key, event->key, span);
}

void marker_sink_end(struct marker_sink *sink, struct open_spans *spans,
                     const struct marker_event *event)
{
    SCOPED(free_guard) struct open_span *span = map_remove(&spans->by_key, event->key);
    if (span)
        add(sink, &span->begin, event->time);
}

static void add_unfinished(struct marker_sink *sink, struct marker_event begin, uint64_t until)
{
    SCOPED(free_guard)
    char *detail = xasprintf("%s%s" UNFINISHED_SPAN, begin.detail, *begin.detail ? " " : "");
    begin.detail = detail;
    struct profile_marker *marker = add(sink, &begin, until);
    uint64_t thread_end = marker ? sink->profile->threads.items[marker->thread].end : 0;
    if (thread_end)
        marker->end = MAX(marker->start, MIN(marker->end, thread_end));
}

void marker_sink_add_unfinished(struct marker_sink *sink, struct open_spans *spans, uint64_t until,
                                bool is_final)
{
    map_for_each (entry, &spans->by_key) {
        const struct open_span *span = entry->value;
        if (span->gaps == spans->gaps)
            add_unfinished(sink, span->begin, until);
        else
            marker_sink_lose(sink, is_final);
    }
    if (is_final)
        open_spans_deinit(spans);
}
