#include "profile/query/clip.h"

#include "base/alloc.h"
#include "profile/call_steps.h"

/** Sums the single calls of one thread within some times. */
struct clipper {
    struct call_sums *sums;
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
    struct call_sums *sums = clipper->sums;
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

static void clip_thread(struct clipper *clipper, struct step_reader *reader)
{
    struct call_step step;
    while ((clipper->next < clipper->times.count || clipper->counting) &&
           step_reader_next(reader, &step))
        clip_step(clipper, &step);
    step_reader_close(reader);
}

void clip_calls(const struct profile *profile, const struct span_cover *times,
                struct call_sums *ret)
{
    ret->count = 0;
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, profile);
    SCOPED(free_guard) uint32_t *rows = xcalloc(profile->stacks.count, sizeof *rows);
    vector_for_each (reader, &readers) {
        struct clipper clipper = { ret, reader->thread, times->items[reader->thread],
                                   .rows = rows };
        clip_thread(&clipper, reader);
        vector_deinit(&clipper.counts);
    }
}
