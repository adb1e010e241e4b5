#include "profile/memory/window.h"

#include "base/clock.h"
#include "profile/heap.h"

#define LEAST_COUNT_INTERVAL (100 * NS_PER_MS)
/** An idle target never fills a window that is kept by size, so counts get rarer as it grows. */
#define COUNTS_A_WINDOW 2048

// The facts that count up come before it.
#define UNSAMPLED (WINDOW_COUNTS - 1)

static void list_accruing(struct profile_facts *facts, uint64_t *ret[UNSAMPLED])
{
    for_each_counter (counter)
        if (counter->accrues)
            *ret++ = counter_in(facts, counter);
    for (measure_id measure = MAIN_MEASURE + 1; measure < PROFILE_MAX_MEASURES; measure++)
        *ret++ = &facts->lost_samples[measure];
}

void window_deinit(struct window *window)
{
    vector_deinit(&window->counts);
}

void window_count(struct window *window, uint64_t time, int64_t unsampled_ns)
{
    struct window_counts counts = { time, .values[UNSAMPLED] = unsampled_ns };
    uint64_t *accruing[UNSAMPLED];
    list_accruing(&window->profile->facts, accruing);
    for (size_t i = 0; i < UNSAMPLED; i++)
        counts.values[i] = (int64_t)*accruing[i];
    size_t count = window->counts.count;
    uint64_t length = time - MIN(time, window->start.time);
    uint64_t interval = MAX(LEAST_COUNT_INTERVAL, length / COUNTS_A_WINDOW);
    if (time <= window->start.time) {
        memcpy(window->start.values, counts.values, sizeof counts.values);
    } else if (count && (time == vector_last(&window->counts).time ||
                         (count > 1 && time < window->counts.items[count - 2].time + interval))) {
        vector_last(&window->counts) = counts;
    } else {
        vector_push(&window->counts, counts);
    }
}

/** Between two counts, each value is taken to have grown evenly. */
static struct window_counts counts_at(const struct window *window, uint64_t time)
{
    size_t earlier = vector_count_up_to(&window->counts, time, time);
    struct window_counts counts = earlier ? window->counts.items[earlier - 1] : window->start;
    if (earlier < window->counts.count && time > counts.time) {
        const struct window_counts *next = &window->counts.items[earlier];
        double share = (double)(time - counts.time) / (double)(next->time - counts.time);
        for (size_t i = 0; i < WINDOW_COUNTS; i++)
            counts.values[i] += (int64_t)((double)(next->values[i] - counts.values[i]) * share);
    }
    counts.time = time;
    return counts;
}

int64_t window_facts_between(const struct window *window, uint64_t from, uint64_t to,
                             struct profile_facts *facts)
{
    struct window_counts first = counts_at(window, from), last = counts_at(window, to);
    uint64_t *accruing[UNSAMPLED];
    list_accruing(facts, accruing);
    for (size_t i = 0; i < UNSAMPLED; i++)
        *accruing[i] = (uint64_t)MAX(last.values[i] - first.values[i], 0);
    return last.values[UNSAMPLED] - first.values[UNSAMPLED];
}

_Static_assert(PROFILE_LOG_COUNT == 8, "a new log needs a rule for its age here, and in excerpts");

void window_forget(struct window *window, uint64_t time)
{
    if (time <= window->start.time)
        return;
    struct profile *profile = window->profile;
    size_t kept = 0;
    vector_for_each (sample, &profile->samples)
        if (clip_sample(sample, time, UINT64_MAX))
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
    kept = 0;
    vector_for_each (wait, &profile->waits)
        if (clip_wait(wait, time, UINT64_MAX))
            profile->waits.items[kept++] = *wait;
    profile->waits.count = kept;
    kept = 0;
    vector_for_each (marker, &profile->markers)
        if (marker_ends_after(marker, time))
            profile->markers.items[kept++] = *marker;
    profile->markers.count = kept;
    kept = 0;
    vector_for_each (rename, &profile->renames)
        if (rename->time > time)
            profile->renames.items[kept++] = *rename;
    profile->renames.count = kept;
    heap_forget(&profile->blocks, time);
    size_t earlier = vector_count_up_to(&profile->residents, time, time);
    vector_erase(&profile->residents, 0, earlier - (earlier > 0)); // the last still holds
    window->start = counts_at(window, time);
    vector_erase(&window->counts, 0, vector_count_up_to(&window->counts, time, time));
}
