// How many events to open and how large to make the rings: arithmetic alone.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** The most that perf_event_open() accepts. It copies a little less, for a record to fit 64K. */
#define STACK_BYTES_MAX 65528
#define STACK_BYTES_MIN 64

struct plan_input {
    size_t cpus;
    size_t threads;
    unsigned hz;
    /** 0 to have it chosen. */
    size_t stack_bytes;
    size_t page_size;
    /** What may be spent. */
    size_t descriptors;
    size_t locked_bytes;
};

/** Each CPU has a ring for samples, and may have one for mappings, names, forks and exits. */
struct plan {
    size_t stack_bytes;
    size_t sample_ring_bytes;
    /** 0 where those records have to share the samples' events and rings. */
    size_t tracking_ring_bytes;
    /** What it takes; where there is no plan, the least that one would. */
    size_t descriptors;
    size_t locked_bytes;
};

enum plan_result {
    PLAN_OK,
    PLAN_NEEDS_DESCRIPTORS,
    PLAN_NEEDS_LOCKED_MEMORY,
};

/** How many may go to events. The rest of sps needs some for modules and output. */
size_t plan_spare_descriptors(size_t unused);

enum plan_result plan_choose(const struct plan_input *input, struct plan *ret);
