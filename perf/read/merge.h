// Takes the records out of all rings, in order of time.
#pragma once

#include "perf/open/perf_events.h"
#include "perf/read/decode.h"

/** The place in one channel. */
struct lane {
    /** The next record, which stays in the ring until its turn. */
    struct span record;
    enum decode_result result;
    struct decoded decoded;
    /** That of the record before. */
    uint64_t latest_time;
};

struct due_lane {
    uint64_t time;
    size_t channel;
};

struct merger {
    struct perf_events *perf;
    /** How far our clock is ahead of the kernel's. */
    int64_t clock_offset;
    /** One for each channel. */
    struct lane *lanes;
    /** A heap, with the earliest on top. */
    VECTOR(struct due_lane) due;
};

void merger_init(struct merger *merger, struct perf_events *perf, uint64_t now);
void merger_deinit(struct merger *merger);

/**
 * Calls `deliver` whenever a lane's record has its turn, up to the time `limit`. That must be read
 * before the call. Then whatever led to a record up to it, such as the mapping of a sampled
 * address, is already in some ring.
 */
void merger_run(struct merger *merger, uint64_t limit,
                void (*deliver)(void *context, size_t channel), void *context);
