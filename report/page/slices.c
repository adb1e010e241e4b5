#include "report/page/slices.h"

#include "base/alloc.h"
#include "profile/query/clip.h"

enum {
    MOST_ENTRIES = 100000,
    /** Where a tick of one nanosecond is too fine, the next try has about this many. */
    MOST_SLICES = 20000,
};

struct slicer {
    struct series *series;
    struct query *query;
    size_t limit;
    /** By path: its newest entry plus one. */
    uint32_t *newest;
};

static struct entry *entry_at(struct slicer *slicer, thread_id thread, path_id path, uint64_t time)
{
    __auto_type entries = &slicer->series->entries;
    uint64_t slice = time / slicer->series->tick;
    uint32_t *newest = &slicer->newest[path];
    struct entry *entry = *newest ? &entries->items[*newest - 1] : NULL;
    bool has_entry = entry && entry->thread == thread;
    if (has_entry && entry->time == slice)
        return entry;
    // A call is told of at its end, so its slice may be an earlier one.
    if (!has_entry || entry->time < slice)
        *newest = (uint32_t)entries->count + 1;
    vector_push(entries, { .time = slice, .path = path, .thread = thread });
    return &vector_last(entries);
}

static bool add_self(void *context, thread_id thread, stack_id stack, struct time_range time)
{
    struct slicer *slicer = context;
    struct series *series = slicer->series;
    if (!query_stack_passes(slicer->query, stack))
        return series->entries.count <= slicer->limit;
    path_id path = query_path(slicer->query, stack);
    for (uint64_t tick = series->tick, length; time.from < time.to; time.from += length) {
        if (time.from % tick == 0 && time.to - time.from >= tick) {
            length = (time.to - time.from) / tick * tick;
            vector_push(&series->entries,
                        { time.from / tick, length, path, thread, .lasts = true });
        } else {
            length = MIN(time.to - time.from, tick - time.from % tick);
            entry_at(slicer, thread, path, time.from)->weight += length;
        }
    }
    return series->entries.count <= slicer->limit;
}

static void add_call(void *context, const struct single_call *call)
{
    struct slicer *slicer = context;
    path_id path = query_path_of_call(slicer->query, call->stack);
    if (path)
        call_stats_add(&entry_at(slicer, call->thread, path, call->start)->calls,
                       (struct call_stats){ 1, call->duration, call->duration });
}

/** Gives up once there are more than `limit` entries. */
static bool try_tick(struct series *series, struct query *query, size_t limit)
{
    SCOPED(span_cover_deinit) struct span_cover times = { 0 };
    query_kept_cover(query, &times);
    SCOPED(free_guard) uint32_t *newest = xcalloc(query->weights.count, sizeof *newest);
    struct slicer slicer = { series, query, limit, newest };
    series->entries.count = 0;
    return clip_walk(query->profile, &times, &(struct clip_visitor){ add_self, add_call, &slicer });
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
