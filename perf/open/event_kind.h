// The events that can drive sampling.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "source/further.h"

struct event_kind {
    const char *name;
    /** What a sample's weight counts, in the plural. */
    const char *unit;
    /** As in perf_event_attr. */
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
    /** From the modifiers :u, :k and :p. */
    bool excludes_kernel;
    bool excludes_user;
    uint8_t precision;
};

/** A clock comes first, if there is one. */
struct event_list {
    const struct event_kind *items[1 + MAX_FURTHER_EVENTS];
    size_t count;
};

/** Ends with an entry that has no name. The first is the default. */
extern const struct event_kind event_kinds[];

/**
 * By perf's name, in either letter case; NULL gives the default. Those that are not in the table
 * last as long, too. Only one thread may call it.
 */
MUST_CHECK struct error *event_kind_find(const char *name, const struct event_kind **ret);
/** Likewise for names with commas between them. */
MUST_CHECK struct error *event_list_parse(const char *names, struct event_list *ret);
/** Returns NULL for an event that is not in the table. */
const struct event_kind *event_kind_of_config(uint32_t type, uint64_t config);
bool event_kind_is_clock(const struct event_kind *event_kind);

/** Whether only the kernel's own code sets it off, as with a switch of threads. */
bool event_kind_needs_kernel(const struct event_kind *event_kind);

/** Whether it takes one of the CPU's few counters. */
static inline bool event_type_is_hardware(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           type >= PERF_TYPE_MAX; // a PMU's own
}
