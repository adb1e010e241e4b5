// The events that can drive sampling.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct event_kind {
    const char *name;
    /** What a sample's weight counts, in the plural. */
    const char *unit;
    /** As in perf_event_attr. */
    uint32_t type;
    uint64_t config;
};

/** Ends with an entry that has no name. The first is the default. */
extern const struct event_kind event_kinds[];

/** Takes either letter case. NULL gives the default. */
MUST_CHECK struct error *event_kind_find(const char *name, const struct event_kind **ret);
/** Returns NULL for an event that is not in the table. */
const struct event_kind *event_kind_of_config(uint32_t type, uint64_t config);
bool event_kind_is_clock(const struct event_kind *event_kind);
