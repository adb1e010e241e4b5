#include "perf/overlap.h"

#include "base/alloc.h"

static void forget(struct overlap *overlap, uint32_t tid)
{
    free(map_remove(&overlap->origins, tid));
}

/** A tid can pass to another thread, which has other taps. */
static void follow_tids(struct overlap *overlap, const struct event *event)
{
    if (event->type == EVENT_EXIT && event->tid != overlap->last_exited) {
        forget(overlap, overlap->last_exited);
        overlap->last_exited = event->tid;
    } else if (event->type == EVENT_FORK) {
        forget(overlap, event->tid);
    } else if (event->type == EVENT_EXEC && event->tid == overlap->last_exited) {
        forget(overlap, event->tid); // another thread has taken the leader's place
        overlap->last_exited = 0;
    }
}

bool overlap_is_duplicate(struct overlap *overlap, struct taps *taps, size_t channel,
                          const struct decoded *decoded)
{
    if (!taps_is_open(taps, channel, decoded->origin))
        return true;
    // A thread that has been reaped has no tid any more.
    if (decoded->writer_tid == UINT32_MAX)
        return false;
    follow_tids(overlap, &decoded->event);
    uint64_t *origins = map_get(&overlap->origins, decoded->writer_tid);
    if (!origins) {
        origins = xcalloc(taps->channels.count, sizeof *origins);
        map_put(&overlap->origins, decoded->writer_tid, origins);
    }
    uint64_t known = origins[channel];
    if (known == decoded->origin || !taps_is_open(taps, channel, known)) {
        origins[channel] = decoded->origin;
        return false;
    }
    origins[channel] = MIN(known, decoded->origin);
    taps_close_up_to(taps, MAX(known, decoded->origin));
    return true;
}

void overlap_deinit(struct overlap *overlap)
{
    map_free_all(&overlap->origins);
}
