#include "session/forgetting.h"

#include <malloc.h>

#include "base/clock.h"

/** What has had no sample for this long is seldom needed again, and so seldom stored twice. */
#define GENERATION (60 * NS_PER_SECOND)
/** Tables that grow this much within a generation keep only what running threads need. */
#define URGENT_GROWTH (16 * MIB)
/** Rows can go only while no name is awaited, and under overload some name always is. */
#define NAMES_PATIENCE (250 * NS_PER_MS)
/** A thread's markers may come this long after its end. */
#define LATEST_MARKER (2 * NS_PER_SECOND)

bool forgetting_is_due(struct forgetting *forgetting, struct session *session)
{
    struct profile *profile = session_profile(session);
    struct table_meter *meter = &forgetting->meter;
    size_t bytes = table_meter_read(meter, profile);
    forgetting->is_urgent = bytes >= meter->first_bytes + URGENT_GROWTH;
    bool is_ripe = session_time(session) >= forgetting->done_at + GENERATION &&
                   table_meter_has_grown(meter, profile);
    if (!forgetting->is_urgent && !is_ripe)
        return false;
    uint64_t deadline = clock_now() + (forgetting->is_urgent ? NAMES_PATIENCE : 0);
    while (!session_is_over(session) && !session_await_names(session) && clock_now() < deadline)
        continue;
    if (session_is_over(session) || !session_can_compact(session))
        return false;
    profile->facts.has_repeats = true;
    return true;
}

void forgetting_run(struct forgetting *forgetting, struct session *session, struct tally *tally)
{
    struct profile *profile = session_profile(session);
    uint64_t now = profile->facts.wall_ns;
    {
        SCOPED(copier_deinit) struct copier copier;
        copier_init(&copier, profile);
        copier.continues_file = true;
        copy_logs(&copier, now - MIN(now, LATEST_MARKER));
        tally_copy_rows(tally, &copier, !forgetting->is_urgent);
        session_compact(session, &copier);
    }
    malloc_trim(0);
    *forgetting = (struct forgetting){ .done_at = session_time(session) };
    table_meter_read(&forgetting->meter, profile);
}
