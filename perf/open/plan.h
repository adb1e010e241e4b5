// Which events to open and how large to make the rings: arithmetic alone.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "source/live/options.h"

/** The most that perf_event_open() accepts. It copies a little less, for a record to fit 64K. */
#define STACK_BYTES_MAX 65528
#define STACK_BYTES_MIN 64
/** Each event takes some 10 µs to open, and over a kilobyte of the kernel's memory. */
#define PLAN_MAX_EVENTS 65536
#define PLAN_MAX_EXTRA_TABLES 64

extern const char *const plan_names[PLAN_KIND_COUNT];

struct plan_input {
    enum plan_kind wanted;
    /** Where the target can run now; and where it could later, as on a CPU that is offline. */
    size_t cpus;
    size_t standby_cpus;
    size_t threads;
    /** Each takes one more descriptor for a thread and a CPU, but no ring. */
    size_t further_events;
    /** Samples a second on one CPU: of the events that keep a rate, and at most of the others. */
    unsigned hz;
    unsigned event_hz;
    /** The rings are to be read only once a second. */
    bool dozes;
    /** 0 to have it chosen. */
    size_t stack_bytes;
    size_t page_size;
    bool may_watch_cpus;
    /** What may be spent: descriptors in our own table, and in each extra one (fd_table.h). */
    size_t descriptors;
    size_t extra_table_descriptors;
    size_t locked_bytes;
};

struct ring_sizes {
    size_t samples;
    /** 0 where those records have to share the samples' events and rings. */
    size_t tracking;
};

struct plan {
    enum plan_kind kind;
    /** Samples can come as fast as a program faults or calls the kernel. */
    bool has_bursts;
    /** The rings would not last through a turn of such a program. */
    bool needs_brake;
    bool dozes;
    /** For a clock, and for the other events. */
    size_t stack_bytes;
    size_t event_stack_bytes;
    struct ring_sizes rings;
    /** Zeros where the standby CPUs go without events. */
    struct ring_sizes standby_rings;
    /** The threads whose events fit our own table, each extra table, and all of them together. */
    size_t own_threads;
    size_t extra_table_threads;
    size_t max_threads;
    /** What it takes; where there is no plan, the least that one would. */
    size_t events_per_thread;
    size_t locked_bytes;
};

enum plan_result {
    PLAN_OK,
    PLAN_NEEDS_DESCRIPTORS,
    PLAN_NEEDS_LOCKED_MEMORY,
};

/** How many may go to events. The rest of sps needs some for modules and output. */
size_t plan_spare_descriptors(size_t unused);

/** Unless it is wanted, PLAN_CPUS comes only where threads × CPUs passes PLAN_MAX_EVENTS. */
enum plan_result plan_choose(const struct plan_input *input, struct plan *ret);
