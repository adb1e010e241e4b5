// The value of --time, whose ends are durations or clock times. Only a profile can place the
// latter.
#pragma once

#include <time.h>

#include "cli/values.h"
#include "profile/query/filter.h"

enum moment_kind {
    MOMENT_OPEN,
    MOMENT_ELAPSED,     // since the recording began
    MOMENT_TIME_OF_DAY, // on whichever day the recording has it
    MOMENT_DATED,
};

struct moment {
    enum moment_kind kind;
    /** What has elapsed, or else the part of a second. */
    uint64_t ns;
    struct tm clock;
    /** `clock` is not local time, but ahead of UTC by its `tm_gmtoff`. */
    bool has_zone;
};

struct moments {
    struct moment from;
    struct moment to;
};

static inline bool moments_are_by_clock(const struct moments *moments)
{
    return moments->from.kind > MOMENT_ELAPSED || moments->to.kind > MOMENT_ELAPSED;
}

/** For a `struct moments`: "1s..2.5s", "14:05..14:05:30" or "2027-01-31 14:05..". */
option_setter option_moments;
/** Fails if they lie wholly outside of the recording, or if that has no clock time. */
MUST_CHECK struct error *moments_place(const struct moments *moments,
                                       const struct profile_facts *facts, struct time_range *ret);
