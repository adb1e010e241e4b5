// Places the times of a source in a profile.
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

struct timeline {
    struct profile *profile;
    /** The profile's time 0, on the source's clock. */
    uint64_t epoch;
    /** The source's clock is that of clock_now(). */
    bool is_live;
    /** Counts the batches of events, from 1. */
    uint64_t batch;
};

/** A time on the source's clock as a time in the profile. */
static inline uint64_t timeline_time(const struct timeline *timeline, uint64_t time)
{
    return time > timeline->epoch ? time - timeline->epoch : 0;
}

/** Likewise as Unix time; 0 where that isn't known. */
static inline uint64_t timeline_unix_time(const struct timeline *timeline, uint64_t time)
{
    uint64_t start = timeline->profile->facts.start_unix_ns;
    return start ? start + timeline_time(timeline, time) : 0;
}

/** Marks the profiler's own work. For a stored recording, that is not on the same clock. */
static inline void timeline_mark(const struct timeline *timeline, const char *name,
                                 const char *detail, uint64_t start, uint64_t end)
{
    if (timeline->is_live)
        profile_mark(timeline->profile, name, detail, timeline_time(timeline, start),
                     timeline_time(timeline, end));
}

/** A thread that has done no work by then, and gives up its first name, was only being set up. */
#define NAMING_TIME (250 * NS_PER_MS)
