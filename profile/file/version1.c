#include "profile/file/version1.h"

#include "base/map.h"

#define WALL_MEASURE 1

enum {
    STATE_COLUMN = 5,
    MEASURE_COLUMN = 6,
};

static bool keep_fact(struct version1_facts *facts, struct profile *profile, const union cell *row)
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
    if (strcmp(row[0].text, "lost_samples") == 0)
        profile->facts.lost_samples[MAIN_MEASURE] = row[1].number;
    return facts->event < profile->strings.count && facts->unit < profile->strings.count;
}

/** Done here, since another pass over all samples would make reading a tenth slower. */
static void set_measures(struct profile *profile, union cell *rows, union cell *end)
{
    bool has_intervals = false;
    for (union cell *row = rows; row < end; row += TABLE_MAX_COLUMNS) {
        bool is_interval = row[STATE_COLUMN].number != SAMPLE_TAKEN;
        row[MEASURE_COLUMN].number = is_interval ? WALL_MEASURE : MAIN_MEASURE;
        has_intervals |= is_interval;
    }
    if (has_intervals)
        vector_extend_to(&profile->measures, WALL_MEASURE + 1);
}

bool version1_adapt_rows(struct version1_facts *facts, struct profile *profile, enum table_id table,
                         union cell *rows, size_t count)
{
    union cell *end = rows + count * TABLE_MAX_COLUMNS;
    if (table == TABLE_SAMPLES)
        set_measures(profile, rows, end);
    for (union cell *row = rows; table == TABLE_FACTS && row < end; row += TABLE_MAX_COLUMNS)
        if (!keep_fact(facts, profile, row))
            return false;
    return true;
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
    // Its name had to wait until the file's own strings had their ids.
    if (facts->has_wall_time || profile->measures.count > WALL_MEASURE) {
        profile->measures.count = WALL_MEASURE;
        profile_add_wall_time(profile);
    }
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
