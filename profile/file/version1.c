#include "profile/file/version1.h"

#include "base/map.h"

bool version1_put_fact(struct version1_facts *facts, const struct profile *profile,
                       const union cell *row)
{
#define KEEP(name)                                                                                 \
    if (strcmp(row[0].text, #name) == 0)                                                           \
    facts->name = row[1].number
    KEEP(event);
    KEEP(unit);
    KEEP(hz);
    KEEP(weight_per_count);
    KEEP(has_wall_time);
    KEEP(is_trace);
#undef KEEP
    return facts->event < profile->strings.count && facts->unit < profile->strings.count;
}

static void add_measures(const struct version1_facts *facts, struct profile *profile)
{
    *profile_main_measure(profile) = (struct profile_measure){
        .name = facts->event,
        .unit = facts->unit,
        .kind = facts->is_trace           ? MEASURE_CALLS
                : facts->weight_per_count ? MEASURE_COUNTS
                                          : MEASURE_INSTANTS,
        .hz = facts->hz,
        .period = facts->weight_per_count,
    };
    if (!facts->has_wall_time || profile->measures.count > 1)
        return;
    measure_id wall = profile_add_wall_time(profile);
    vector_for_each (sample, &profile->samples)
        if (sample->state != SAMPLE_TAKEN)
            sample->measure = wall;
}

/** A thread belongs to the last process with its pid, unless all threads of that had ended. */
static void add_processes(struct profile *profile)
{
    SCOPED(map_deinit) struct map last_to_end = { 0 };
    vector_for_each (thread, &profile->threads) {
        const struct profile_thread *last = map_get(&last_to_end, thread->pid);
        // A trace has a gap at each exec.
        bool is_new =
            !last || (last->end && last->end < thread->start && !profile_is_trace(profile));
        thread->process =
            is_new ? profile_add_process(profile, (struct profile_process){ .pid = thread->pid })
                   : last->process;
        if (is_new || !thread->end || (last->end && last->end < thread->end))
            map_put(&last_to_end, thread->pid, thread);
    }
}

void version1_migrate(const struct version1_facts *facts, struct profile *profile)
{
    add_measures(facts, profile);
    if (profile_has_times(profile))
        add_processes(profile);
    for (frame_id id = FRAME_BUILT_IN_COUNT; id < profile->frames.count; id++)
        profile->frames.items[id].kind = profile_infer_frame_kind(profile, id);
}
