// The events that can drive sampling.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct counter {
    const char *name;
    /** What a sample's weight counts, in the plural. */
    const char *unit;
    /** As in perf_event_attr. */
    uint32_t type;
    uint64_t config;
};

/** Ends with an entry that has no name. The first is the default. */
extern const struct counter counters[];

/** Takes either letter case. NULL gives the default. */
MUST_CHECK struct error *counter_find(const char *name, const struct counter **ret);
/** Returns NULL for an event that is not in the table. */
const struct counter *counter_of_config(uint32_t type, uint64_t config);
bool counter_is_clock(const struct counter *counter);
