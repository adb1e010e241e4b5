#include "perf/read/overlap.h"

#include "base/alloc.h"

struct writer {
    bool has_exited;
    /** For each slot, the id of the event that the thread wrote through, or 0. */
    uint64_t origins[];
};

static void forget(struct overlap *overlap, uint32_t tid)
{
    free(map_remove(&overlap->writers, tid));
}

static void forget_if_exited(struct overlap *overlap, uint32_t tid)
{
    const struct writer *writer = map_get(&overlap->writers, tid);
    if (writer && writer->has_exited)
        forget(overlap, tid);
}

/** A tid can pass to another thread, which has other events. */
static void follow_tids(struct overlap *overlap, const struct event *event)
{
    if (event->type == EVENT_FORK)
        forget(overlap, event->tid);
    else if (event->type == EVENT_EXEC) // another thread may have taken the leader's place
        forget_if_exited(overlap, event->tid);
}

static struct writer *find_writer(struct overlap *overlap, uint32_t tid, size_t slots)
{
    struct writer *writer = map_get(&overlap->writers, tid);
    if (!writer) {
        writer = xcalloc(1, sizeof *writer + slots * sizeof *writer->origins);
        map_put(&overlap->writers, tid, writer);
    }
    return writer;
}

static void note_exit(struct overlap *overlap, struct writer *writer, uint32_t tid)
{
    uint32_t *oldest = &overlap->exited[overlap->exit_count++ % OVERLAP_KEPT_EXITS];
    forget_if_exited(overlap, *oldest);
    *oldest = tid;
    writer->has_exited = true;
}

bool overlap_is_duplicate(struct overlap *overlap, struct perf_events *perf, size_t channel,
                          const struct decoded *decoded)
{
    size_t slot = perf_events_slot(perf, channel, decoded->event.further);
    if (!perf_events_is_open(perf, slot, decoded->origin))
        return true;
    // A thread that has been reaped has no tid any more.
    if (decoded->writer_tid == UINT32_MAX)
        return false;
    follow_tids(overlap, &decoded->event);
    struct writer *writer = find_writer(overlap, decoded->writer_tid, perf_events_slot_count(perf));
    if (decoded->event.type == EVENT_EXIT && !writer->has_exited)
        note_exit(overlap, writer, decoded->writer_tid);
    uint64_t *origins = writer->origins;
    uint64_t known = origins[slot];
    if (known == decoded->origin || !perf_events_is_open(perf, slot, known)) {
        origins[slot] = decoded->origin;
        return false;
    }
    origins[slot] = MIN(known, decoded->origin);
    perf_events_close_up_to(perf, MAX(known, decoded->origin));
    return true;
}

void overlap_deinit(struct overlap *overlap)
{
    map_free_all(&overlap->writers);
}
