#include "record/time/pauses.h"

void pauses_deinit(struct pauses *pauses)
{
    vector_deinit(&pauses->changes);
}

void pauses_add(struct pauses *pauses, struct pause_change change)
{
    size_t position = pauses_due(pauses, change.time);
    vector_replace(&pauses->changes, position, 0, &change, 1);
    if (change.kind <= PAUSE_ENDS && change.time >= pauses->wanted_at) {
        pauses->is_wanted = change.kind == PAUSE_BEGINS;
        pauses->wanted_at = change.time;
    }
}

static void advance(struct pauses *pauses, uint64_t time)
{
    if (pauses->since && time > pauses->since)
        pauses->stretches[pauses->is_paused].wall_ns += time - pauses->since;
    pauses->since = MAX(pauses->since, time);
}

void pauses_apply(struct pauses *pauses, const struct timeline *timeline,
                  struct pause_change change)
{
    if (change.kind == (pauses->is_paused ? PAUSE_BEGINS : PAUSE_ENDS))
        return;
    advance(pauses, change.time);
    uint64_t time = MAX(change.time, pauses->marked_until);
    if (pauses->is_paused && time > pauses->marked_until) {
        timeline_mark(timeline, "sps:paused", NULL, pauses->marked_until, time);
        timeline->profile->facts.paused_ns += time - pauses->marked_until;
    }
    pauses->marked_until = time;
    if (change.kind <= PAUSE_ENDS)
        pauses->is_paused = change.kind == PAUSE_BEGINS;
}

/** How much room a stretch had for time in no sample: for one thread, what the samples leave. */
static double room_in(const struct pauses *pauses, bool paused)
{
    double wall = (double)pauses->stretches[paused].wall_ns;
    return MAX(wall - (double)pauses->stretches[paused].sampled_ns, wall / 64);
}

void pauses_count_cpu(struct pauses *pauses, uint64_t time, uint64_t cpu_ns)
{
    advance(pauses, time);
    uint64_t kept = pauses->stretches[false].sampled_ns;
    uint64_t dropped = pauses->stretches[true].sampled_ns;
    int64_t unsampled = (int64_t)(cpu_ns - pauses->counted_cpu_ns - kept - dropped);
    double room = room_in(pauses, true);
    double paused_share = room > 0 ? room / (room + room_in(pauses, false)) : 0;
    int64_t while_paused = (int64_t)((double)unsampled * paused_share);

    pauses->paused_cpu_ns += (int64_t)dropped + while_paused;
    pauses->unsampled_ns += unsampled - while_paused;
    pauses->counted_cpu_ns = cpu_ns;
    pauses->counted_at = time;
    memset(pauses->stretches, 0, sizeof pauses->stretches);
}
