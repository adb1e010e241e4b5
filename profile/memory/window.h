// The stretch of time that a live profile still has, and what was counted during it.
#pragma once

#include "profile/counters.h"
#include "profile/waits.h"

enum {
    /** The counters that accrue, the lost samples of further measures, and unsampled CPU time. */
    WINDOW_COUNTS = ACCRUING_COUNTER_COUNT + (PROFILE_MAX_MEASURES - 1) + 1
};

/** What had been counted by some time. */
struct window_counts {
    uint64_t time;
    int64_t values[WINDOW_COUNTS];
};

/** Start it zeroed, but for the profile. */
struct window {
    struct profile *profile;
    /** Its time is that before which all is forgotten. */
    struct window_counts start;
    /** Later than the start, the oldest first. */
    VECTOR(struct window_counts) counts;
};

void window_deinit(struct window *window);

/** Notes the profile's facts, and the CPU time that is in no sample, as those of `time`. */
void window_count(struct window *window, uint64_t time, int64_t unsampled_ns);
/** Sets the facts that count up to their growth in that time. Returns its unsampled CPU time. */
int64_t window_facts_between(const struct window *window, uint64_t from, uint64_t to,
                             struct profile_facts *facts);
/** Drops the samples and markers before `time`. Their stacks and names stay until a compaction. */
void window_forget(struct window *window, uint64_t time);

/** Returns false if nothing of it is left. */
static inline bool clip_sample(struct profile_sample *sample, uint64_t from, uint64_t to)
{
    if (sample->state == SAMPLE_TAKEN)
        return sample->time >= from && sample->time < to;
    uint64_t end = MIN(sample->time + sample->weight, to);
    sample->time = MAX(sample->time, from);
    sample->weight = end - MIN(end, sample->time);
    return sample->weight;
}

static inline bool clip_wait(struct profile_wait *wait, uint64_t from, uint64_t to)
{
    struct profile_sample sample = sample_of_wait(wait, MAIN_MEASURE);
    bool is_left = clip_sample(&sample, from, to);
    wait->time = sample.time;
    wait->weight = sample.weight;
    return is_left;
}

static inline bool marker_ends_after(const struct profile_marker *marker, uint64_t time)
{
    return marker->end > time || !time;
}
