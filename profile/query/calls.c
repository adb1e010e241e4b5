#include "profile/query/calls.h"

#include "base/alloc.h"
#include "profile/call_steps.h"

struct call_stats *query_name_calls(const struct query *query)
{
    struct call_stats *sums = xcalloc(query->names.all.count, sizeof *sums);
    for (path_id path = 1; path < query->calls.count; path++)
        call_stats_add(&sums[query->paths.items[path].name], query->calls.items[path]);
    return sums;
}

void query_kept_times(const struct query *query, thread_id thread, struct time_ranges *ret)
{
    ret->count = 0;
    if (!query->admitted_threads.items[thread])
        return;
    struct time_range time = { query->time.from, query->time.to ?: UINT64_MAX };
    if (!query->spans.count) {
        vector_push(ret, time);
        return;
    }
    vector_for_each (span, &query->spans.items[thread])
        if (span->to > time.from && span->from < time.to)
            vector_push(ret, { MAX(span->from, time.from), MIN(span->to, time.to) });
}

static bool cuts_time(const struct query *query)
{
    return query->time.from || query->time.to || query->spans.count;
}

/** Sums the single calls of one thread within some times. */
struct clipper {
    struct query *query;
    thread_id thread;
    struct time_ranges times;
    /** The first of `times` that is not over. */
    size_t next;
    /** By stack: its row plus one. Rows of earlier threads don't count. */
    uint32_t *rows;
    /** For each open call: whether it counts. And how many do. */
    struct byte_vector counts;
    size_t counting;
};

static struct profile_call_sum *sum_of(struct clipper *clipper, stack_id stack)
{
    struct call_sums *sums = &clipper->query->clipped_sums;
    uint32_t *row = &clipper->rows[stack];
    if (!*row || sums->items[*row - 1].thread != clipper->thread) {
        vector_push(sums, { .thread = clipper->thread, .stack = stack });
        *row = (uint32_t)sums->count;
    }
    return &sums->items[*row - 1];
}

static void clip_step(struct clipper *clipper, const struct call_step *step)
{
    const struct time_range *times = clipper->times.items;
    for (; clipper->next < clipper->times.count; clipper->next++) {
        uint64_t from = MAX(step->since, times[clipper->next].from);
        uint64_t to = MIN(step->time, times[clipper->next].to);
        if (step->running && from < to)
            sum_of(clipper, step->running)->self += to - from;
        if (step->time < times[clipper->next].to)
            break;
    }
    if (step->entered) {
        bool counts = clipper->next < clipper->times.count &&
                      step->time >= times[clipper->next].from && !step->entered->is_inherited;
        vector_push(&clipper->counts, counts);
        clipper->counting += counts;
    } else if (step->left && clipper->counts.count &&
               clipper->counts.items[--clipper->counts.count]) {
        uint64_t duration = step->left->duration;
        call_stats_add(&sum_of(clipper, step->left->stack)->stats,
                       (struct call_stats){ 1, duration, duration });
        clipper->counting--;
    }
}

/** Adds what is within the run's times of a thread, and returns one of those times. */
static uint64_t clip_thread(struct query *query, struct step_reader *reader, uint32_t *rows)
{
    struct clipper clipper = { .query = query, .thread = reader->thread, .rows = rows };
    query_kept_times(query, reader->thread, &clipper.times);
    struct call_step step;
    while ((clipper.next < clipper.times.count || clipper.counting) &&
           step_reader_next(reader, &step))
        clip_step(&clipper, &step);
    step_reader_close(reader);
    uint64_t time = clipper.times.count ? clipper.times.items->from : 0;
    vector_deinit(&clipper.times);
    vector_deinit(&clipper.counts);
    return time;
}

static void add_samples(struct query *query, const struct call_sums *sums, size_t first,
                        uint64_t time)
{
    for (size_t i = first; i < sums->count; i++)
        vector_push(&query->summed_samples, { .time = time,
                                              .weight = sums->items[i].self,
                                              .stack = sums->items[i].stack,
                                              .thread = sums->items[i].thread });
}

void query_sum_calls(struct query *query)
{
    query->summed_samples.count = query->clipped_sums.count = 0;
    query->sums = cuts_time(query) ? &query->clipped_sums : &query->profile->call_sums;
    if (!cuts_time(query)) {
        add_samples(query, query->sums, 0, 0);
        return;
    }
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, query->profile);
    SCOPED(free_guard) uint32_t *rows = xcalloc(query->profile->stacks.count, sizeof *rows);
    vector_for_each (reader, &readers) {
        size_t first = query->sums->count;
        add_samples(query, query->sums, first, clip_thread(query, reader, rows));
    }
}

void query_count_calls(struct query *query)
{
    query->calls.count = 0;
    vector_extend_to(&query->calls, query->weights.count);
    vector_for_each (sum, query->sums) {
        if (!query->admitted_threads.items[sum->thread])
            continue;
        // A caller counts for the sake of what passes the patterns under it.
        path_id path = query_path(query, sum->stack);
        if (query_weights(query, path).total)
            call_stats_add(&query->calls.items[path], sum->stats);
    }
}
