#include "profile/query/clip.h"

#include "base/alloc.h"

static bool clip_thread(struct step_reader *reader, const struct span_cover *cover,
                        const struct clip_visitor *visitor)
{
    const struct time_ranges *times = span_cover_of_any_name(cover, reader->tenures);
    // For each open call, whether it counts; and how many do.
    SCOPED(vector_guard) struct byte_vector counts = { 0 };
    size_t counting = 0;
    size_t next = 0; // the first of `times` that is not over
    struct call_step step;
    while ((next < times->count || counting) && step_reader_next(reader, &step)) {
        bool has_kept_name = cover->items[step.thread].count;
        for (; next < times->count; next++) {
            struct time_range time = { MAX(step.since, times->items[next].from),
                                       MIN(step.time, times->items[next].to) };
            if (has_kept_name && step.running && time.from < time.to &&
                !visitor->take_self(visitor->context, step.thread, step.running, time))
                return false;
            if (step.time < times->items[next].to)
                break;
        }
        if (step.entered) {
            vector_push(&counts, has_kept_name && next < times->count &&
                                     step.time >= times->items[next].from &&
                                     !step.entered->is_inherited);
            counting += vector_last(&counts);
        } else if (step.left && counts.count && counts.items[--counts.count]) {
            visitor->take_call(visitor->context, step.left);
            counting--;
        }
    }
    step_reader_close(reader);
    return true;
}

bool clip_walk(const struct profile *profile, const struct span_cover *times,
               const struct clip_visitor *visitor)
{
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, profile);
    vector_for_each (reader, &readers)
        if (!clip_thread(reader, times, visitor))
            return false;
    return true;
}

struct summer {
    struct call_sums *sums;
    /** By stack: its row plus one. Rows of earlier threads don't count. */
    uint32_t *rows;
};

static struct profile_call_sum *sum_of(struct summer *summer, thread_id thread, stack_id stack)
{
    struct call_sums *sums = summer->sums;
    uint32_t *row = &summer->rows[stack];
    if (!*row || sums->items[*row - 1].thread != thread) {
        vector_push(sums, { .thread = thread, .stack = stack });
        *row = (uint32_t)sums->count;
    }
    return &sums->items[*row - 1];
}

static bool sum_self(void *summer, thread_id thread, stack_id stack, struct time_range time)
{
    sum_of(summer, thread, stack)->self += time.to - time.from;
    return true;
}

static void sum_call(void *summer, const struct single_call *call)
{
    call_stats_add(&sum_of(summer, call->thread, call->stack)->stats,
                   (struct call_stats){ 1, call->duration, call->duration });
}

void clip_calls(const struct profile *profile, const struct span_cover *times,
                struct call_sums *ret)
{
    ret->count = 0;
    SCOPED(free_guard) uint32_t *rows = xcalloc(profile->stacks.count, sizeof *rows);
    struct summer summer = { ret, rows };
    clip_walk(profile, times, &(struct clip_visitor){ sum_self, sum_call, &summer });
}
