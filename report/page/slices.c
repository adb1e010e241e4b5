#include "report/page/slices.h"

#include "base/alloc.h"
#include "profile/call_steps.h"

enum {
    MOST_ENTRIES = 100000,
    /** Where a tick of one nanosecond is too fine, the next try has about this many. */
    MOST_SLICES = 20000,
};

struct slicer {
    struct series *series;
    struct query *query;
    thread_id thread;
    struct time_ranges times;
    /** The first of `times` that is not over. */
    size_t next;
    /** By path: its newest entry plus one. */
    struct u32_vector newest;
    /** For each open call: the entry that counts it plus one, or 0. */
    struct u32_vector open;
    size_t open_and_counted;
};

static uint32_t entry_at(struct slicer *slicer, path_id path, uint64_t slice)
{
    __auto_type entries = &slicer->series->entries;
    uint32_t *newest = &slicer->newest.items[path];
    if (!*newest || entries->items[*newest - 1].time != slice ||
        entries->items[*newest - 1].thread != slicer->thread) {
        vector_push(entries, { .time = slice, .path = path, .thread = slicer->thread });
        *newest = (uint32_t)entries->count;
    }
    return *newest - 1;
}

static void add_self(struct slicer *slicer, path_id path, uint64_t from, uint64_t to)
{
    struct series *series = slicer->series;
    for (uint64_t tick = series->tick, length; from < to; from += length) {
        if (from % tick == 0 && to - from >= tick) {
            length = (to - from) / tick * tick;
            vector_push(&series->entries,
                        { from / tick, length, path, slicer->thread, .lasts = true });
        } else {
            length = MIN(to - from, tick - from % tick);
            uint32_t entry = entry_at(slicer, path, from / tick);
            series->entries.items[entry].weight += length;
        }
    }
}

/** PATH_ROOT unless the query has weight there. */
static path_id kept_path(struct query *query, stack_id stack)
{
    path_id path = stack ? query_path(query, stack) : PATH_ROOT;
    return query_weights(query, path).total ? path : PATH_ROOT;
}

static void take_step(struct slicer *slicer, const struct call_step *step)
{
    struct query *query = slicer->query;
    const struct time_range *times = slicer->times.items;
    path_id running = kept_path(query, step->running);
    for (; slicer->next < slicer->times.count; slicer->next++) {
        if (query_weights(query, running).self)
            add_self(slicer, running, MAX(step->since, times[slicer->next].from),
                     MIN(step->time, times[slicer->next].to));
        if (step->time < times[slicer->next].to)
            break;
    }
    if (step->entered) {
        path_id path = kept_path(query, step->entered->stack);
        bool counts = path && slicer->next < slicer->times.count &&
                      step->time >= times[slicer->next].from && !step->entered->is_inherited;
        vector_push(&slicer->open,
                    counts ? entry_at(slicer, path, step->time / slicer->series->tick) + 1 : 0);
        slicer->open_and_counted += counts;
    } else if (step->left && slicer->open.count && slicer->open.items[--slicer->open.count]) {
        struct entry *entry =
            &slicer->series->entries.items[slicer->open.items[slicer->open.count] - 1];
        uint64_t duration = step->left->duration;
        call_stats_add(&entry->calls, (struct call_stats){ 1, duration, duration });
        slicer->open_and_counted--;
    }
}

/** Gives up once there are more than `limit` entries. */
static bool try_tick(struct series *series, struct query *query, size_t limit)
{
    struct slicer slicer = { .series = series, .query = query };
    vector_extend_to(&slicer.newest, query->weights.count);
    series->entries.count = 0;
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, query->profile);
    vector_for_each (reader, &readers) {
        slicer.thread = reader->thread;
        slicer.next = slicer.open.count = slicer.open_and_counted = 0;
        query_kept_times(query, reader->thread, &slicer.times);
        struct call_step step;
        while ((slicer.next < slicer.times.count || slicer.open_and_counted) &&
               series->entries.count <= limit && step_reader_next(reader, &step))
            take_step(&slicer, &step);
        step_reader_close(reader);
    }
    vector_deinit(&slicer.times);
    vector_deinit(&slicer.newest);
    vector_deinit(&slicer.open);
    return series->entries.count <= limit;
}

/** 1, 2, 5, 10, 20 and so on. */
static uint64_t next_round_number(uint64_t number)
{
    uint64_t digit = number;
    while (digit >= 10)
        digit /= 10;
    return digit == 2 ? number / 2 * 5 : 2 * number;
}

void series_add_slices(struct series *series, struct query *query)
{
    uint64_t end = MIN(recording_end(query->profile), query->time.to ?: UINT64_MAX);
    uint64_t length = end - MIN(end, query->time.from);
    // However long the ticks are, each stack of each thread needs some entries.
    size_t limit = MAX(MOST_ENTRIES, 4 * query->sums->count);
    for (series->tick = 1; !try_tick(series, query, series->tick < length ? limit : SIZE_MAX);)
        do
            series->tick = next_round_number(series->tick);
        while (series->tick < length / MOST_SLICES);
}
