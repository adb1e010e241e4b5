#include "perf/read/latecomers.h"

#include <errno.h>

#include "base/clock.h"

/** Their last records have to be taken first, while their events are still known. */
static void remove_ended_threads(struct stream *stream)
{
    SCOPED(vector_guard) struct watched_threads ended = { 0 };
    perf_events_list_ended(stream->perf, &ended);
    stream_catch_up(stream, clock_now());
    vector_for_each (thread, &ended)
        accounting_remove_thread(&stream->accounting, *thread);
}

/** Adds the threads that have no events yet to `adopted`. */
static int adopt_threads(struct stream *stream, pid_t pid, struct thread_ids *adopted)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    int number = procfs_list_threads(pid, &threads);
    vector_for_each (thread, &threads) {
        if (map_get(&stream->heirs, (uint64_t)thread->tid) ||
            !procfs_state_is_alive(procfs_state(*thread)))
            continue;
        struct perf_events *perf = stream->perf;
        int refusal = perf->threads.count < perf->plan.max_threads
                          ? perf_events_add(perf, *thread, true)
                          : EMFILE;
        if (!refusal) {
            stream_add_heir(stream, *thread);
            vector_push(adopted, *thread);
        } else if (procfs_state_is_alive(procfs_state(*thread))) {
            return refusal;
        }
    }
    return number;
}

int latecomers_adopt(struct stream *stream, pid_t pid)
{
    if (stream->has_ended)
        return ESRCH;
    stream_catch_up(stream, clock_now());
    if (map_get(&stream->heirs, (uint64_t)pid))
        return EEXIST;
    remove_ended_threads(stream);
    uint64_t began = clock_now();
    SCOPED(vector_guard) struct thread_ids adopted = { 0 };
    int number = 0;
    // A thread that has no events yet may start another meanwhile.
    for (size_t known = SIZE_MAX, listings = 0;
         !number && adopted.count != known && listings++ < MAX_LISTINGS;) {
        known = adopted.count;
        number = adopt_threads(stream, pid, &adopted);
    }
    fork_races_note_attach(&stream->races);
    // Read after the events are open and dated before, so that no change falls between the two.
    targets_tell_threads(stream->options.targets, &adopted, began, stream_handle, stream);
    if (stream->perf->attrs.sampler.context_switch && !stream_is_paused(stream))
        vector_for_each (thread, &adopted)
            targets_tell_state(*thread, began, stream_handle, stream);
    return number ?: adopted.count ? 0 : ESRCH;
}

bool latecomers_is_watched(struct stream *stream, pid_t tid)
{
    if (stream->has_ended || map_get(&stream->perf->threads_by_tid, (uint64_t)tid))
        return true;
    stream_catch_up(stream, clock_now());
    return map_get(&stream->heirs, (uint64_t)tid);
}

bool latecomers_watch(struct stream *stream, struct thread_id thread)
{
    if (stream->has_ended || stream->perf->threads.count >= stream->perf->plan.max_threads)
        return false;
    uint64_t now = clock_now();
    stream_catch_up(stream, now);
    if (perf_events_add(stream->perf, thread, true))
        return false;
    procfs_tell_name(thread, now, stream_handle, stream);
    if (stream->perf->attrs.sampler.context_switch && !stream_is_paused(stream))
        targets_tell_state(thread, now, stream_handle, stream);
    return true;
}
