// What to sample while it runs, and how.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/** Up to this rate, a recording is meant to cost next to nothing. */
#define LIVE_LOW_HZ 250

enum live_target {
    LIVE_LAUNCHED,  // one child that waits before its exec, where sampling begins
    LIVE_PROCESSES, // every thread of each process
    LIVE_THREADS,   // only these threads
    LIVE_MACHINE,   // whatever runs; it takes no ids
    LIVE_SERVICE,   // the processes that are given to `adopt`; it takes no ids, and never ends
};

enum live_method {
    LIVE_ANY, // perf events, and ptrace where those are refused
    LIVE_PERF,
    LIVE_PTRACE,
};

/** How perf events are laid out over threads and CPUs. */
enum plan_kind {
    PLAN_ANY,     // only as a wish
    PLAN_THREADS, // an event for each thread and CPU, which new threads inherit
    PLAN_BUSY,    // likewise, but a thread gets its events only once it is seen to run
    PLAN_CPUS,    // an event for each CPU, whatever runs there
    PLAN_KIND_COUNT,
};

struct live_options {
    enum live_method method;
    enum live_target target;
    enum plan_kind plan;
    const pid_t *ids;
    size_t id_count;
    /** With LIVE_PROCESSES: their descendants that run already, too. */
    bool with_descendants;
    /** What to count, by the names that -e takes. NULL for cpu-clock. */
    const char *event;
    unsigned hz;
    /** Unless 0, one sample in this many of each event but a clock. */
    unsigned period;
    /** 0 for the most that the rings allow. */
    size_t stack_bytes;
    /** Follow mappings and threads from the start, but take no sample before `set_sampling`. */
    bool paused;
    /** Nobody waits for its samples. */
    bool is_unattended;
    /** Deliver EVENT_SWITCH while sampling, beginning with each running target's state. */
    bool switches;
};
