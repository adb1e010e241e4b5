#include "profile/memory/thinning.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/waits.h"

/** The rows that the next samples join. */
struct runs {
    struct profile_sample *of[PROFILE_MAX_MEASURES][SAMPLE_STATE_COUNT];
};

/** A thread with runs of its own may leave a light one of each kind. So these are few. */
#define ROWS_A_THREAD 16

struct thread_share {
    /** In rows of a heavy weight. */
    double rows;
    struct runs *runs;
};

/** By thread id. */
struct thread_shares {
    VECTOR_FIELDS(struct thread_share);
};

static void thread_shares_deinit(struct thread_shares *threads)
{
    vector_for_each (thread, threads)
        free(thread->runs);
    vector_deinit(threads);
}

/** `run` becomes one of the two, drawn by weight, and gets the weight of both. */
static void merge(struct profile_sample *run, struct profile_sample sample, uint64_t draw)
{
    uint64_t weight = run->weight + sample.weight, start = MIN(run->time, sample.time);
    if (weight && draw % weight < sample.weight)
        *run = sample;
    run->weight = weight;
    if (run->state != SAMPLE_TAKEN)
        run->time = start;
}

/** Finds the weight of each measure from which on a sample stays as it is. */
static void find_heavy(const struct profile_sample *samples, size_t count, size_t target,
                       uint64_t heavy[PROFILE_MAX_MEASURES])
{
    uint64_t totals[PROFILE_MAX_MEASURES] = { 0 };
    for (size_t i = 0; i < count; i++)
        totals[samples[i].measure] += samples[i].weight;
    size_t measures = 0;
    for (measure_id measure = 0; measure < PROFILE_MAX_MEASURES; measure++)
        measures += totals[measure] > 0;
    for (measure_id measure = 0; measure < PROFILE_MAX_MEASURES; measure++)
        heavy[measure] = totals[measure] / MAX(target / MAX(measures, 1), 1) + 1;
}

/** Gives runs of their own to all threads, or if those are too many, to the heavy ones. */
static void share_out(struct thread_shares *threads, const struct profile_sample *samples,
                      size_t count, size_t target, const uint64_t heavy[PROFILE_MAX_MEASURES])
{
    size_t thread_count = 0;
    for (size_t i = 0; i < count; i++) {
        vector_extend_to(threads, samples[i].thread + 1U);
        double *rows = &threads->items[samples[i].thread].rows;
        thread_count += *rows == 0 && samples[i].weight;
        *rows += (double)samples[i].weight / (double)heavy[samples[i].measure];
    }
    vector_for_each (thread, threads)
        if (thread->rows >= ROWS_A_THREAD ||
            (thread->rows > 0 && thread_count <= target / ROWS_A_THREAD))
            thread->runs = xcalloc(1, sizeof *thread->runs);
}

size_t thin_samples(struct samples *samples, size_t count, size_t target)
{
    if (count <= target)
        return count;
    uint64_t heavy[PROFILE_MAX_MEASURES];
    find_heavy(samples->items, count, target, heavy);
    SCOPED(thread_shares_deinit) struct thread_shares threads = { 0 };
    share_out(&threads, samples->items, count, target, heavy);

    struct runs shared = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct profile_sample sample = samples->items[i];
        struct runs *runs = threads.items[sample.thread].runs ?: &shared;
        struct profile_sample **run = &runs->of[sample.measure][sample.state];
        // Heavy ones come from earlier rounds and stay, so all of the past has one resolution.
        if (sample.weight >= heavy[sample.measure]) {
            samples->items[kept++] = sample;
        } else if (!*run || (*run)->weight >= heavy[sample.measure]) {
            samples->items[kept] = sample;
            *run = &samples->items[kept++];
        } else {
            merge(*run, sample, hash_combine(heavy[sample.measure], i));
        }
    }
    vector_erase(samples, kept, count - kept);
    return kept;
}

static size_t count_rows(const struct profile_sample *samples, size_t count,
                         const struct profile_stacks *stacks)
{
    SCOPED(free_guard) bool *is_counted = xcalloc(stacks->count, sizeof *is_counted);
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        for (stack_id id = samples[i].stack; id != STACK_ROOT && !is_counted[id];
             id = stacks->items[id].parent) {
            is_counted[id] = true;
            rows++;
        }
    return rows;
}

size_t thin_to_stacks(struct samples *samples, size_t count, const struct profile_stacks *stacks,
                      size_t rows)
{
    // Stacks share callers, and heavy samples stay, so one round may not be enough.
    for (size_t target = count, needed;
         target > 1 && (needed = count_rows(samples->items, count, stacks)) > rows;) {
        target = MAX(MIN(target, count) * rows / (needed + needed / 8), 1);
        count = thin_samples(samples, count, target);
    }
    return count;
}

void thin_waits(struct profile_waits *waits, size_t count, size_t target)
{
    // Each is thinned as a sample whose stack is its index. Locks keep their total.
    SCOPED(vector_guard) struct samples samples = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct profile_wait *wait = &waits->items[i];
        vector_push(&samples, sample_of_wait(wait, wait_is_for_lock(wait->kind)));
        vector_last(&samples).stack = (stack_id)i;
    }
    thin_samples(&samples, count, target);
    SCOPED(vector_guard) struct profile_waits kept = { 0 };
    vector_for_each (sample, &samples) {
        vector_push(&kept, waits->items[sample->stack]);
        vector_last(&kept).time = sample->time;
        vector_last(&kept).weight = sample->weight;
    }
    if (kept.count)
        vector_replace(waits, 0, count, kept.items, kept.count);
}
