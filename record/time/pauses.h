// The stretches of time that are left out of a recording, and what that does to its CPU time.
//
// A pause is a filter on the samples' times, so it is exact however late sps hears of it. The
// source is switched off only to save work.
#pragma once

#include "record/time/timeline.h"

struct pause_change {
    /** On the source's clock. */
    uint64_t time;
    enum {
        PAUSE_BEGINS,
        PAUSE_ENDS,
        PAUSE_FLUSH,       // all that is under way goes into the profile, as for an excerpt
        PAUSE_SOURCE_BACK, // likewise, and the source has told of no switches for a while
    } kind;
};

/** A zeroed one is ready, and not paused. */
struct pauses {
    /** The program has libsps, and may resume with no warning: the source has to stay on. */
    bool program_may_resume;
    /** What the latest change asked for, and when. */
    bool is_wanted;
    uint64_t wanted_at;

    /** As of the event in hand. */
    bool is_paused;
    /** The time up to which pauses are accounted for, and that of the last count of CPU time. */
    uint64_t since;
    uint64_t counted_at;
    /** Of the source's CPU time: how much went to pauses, and how much of the rest to no sample. */
    int64_t paused_cpu_ns;
    int64_t unsampled_ns;

    // Private.
    /** In order of time. */
    VECTOR(struct pause_change) changes;
    uint64_t marked_until;
    uint64_t counted_cpu_ns;
    /** Since the last count, by whether it was paused. */
    struct {
        uint64_t wall_ns;
        uint64_t sampled_ns;
    } stretches[2];
};

void pauses_deinit(struct pauses *pauses);

/** Takes effect when the events of that time are handled; at once, if they have been. */
void pauses_add(struct pauses *pauses, struct pause_change change);

static inline void pauses_set(struct pauses *pauses, bool paused, uint64_t time)
{
    pauses_add(pauses, (struct pause_change){ time, paused ? PAUSE_BEGINS : PAUSE_ENDS });
}

/** The number of changes up to `time`. They are the first. */
static inline size_t pauses_due(const struct pauses *pauses, uint64_t time)
{
    return vector_count_up_to(&pauses->changes, time, time);
}

/** Marks the pause that lasts until the change, if one does, and then makes the change. */
void pauses_apply(struct pauses *pauses, const struct timeline *timeline,
                  struct pause_change change);

static inline void pauses_count_sample(struct pauses *pauses, uint64_t ns)
{
    pauses->stretches[pauses->is_paused].sampled_ns += ns;
}

/** Takes note that the source has counted `cpu_ns` in all by `time`. */
void pauses_count_cpu(struct pauses *pauses, uint64_t time, uint64_t cpu_ns);
