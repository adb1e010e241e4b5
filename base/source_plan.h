// How a recording's perf events were laid out, as its source tells it and its profile keeps it.
#pragma once

#include <stdint.h>

struct source_plan {
    uint64_t cpus;
    uint64_t events;
    uint64_t descriptor_tables;
    /** Of each CPU's ring for samples, and of all rings. */
    uint64_t ring_bytes;
    uint64_t locked_bytes;
    /** Threads that got events only once they were seen to run; and CPU time that had none. */
    uint64_t late_threads;
    uint64_t unwatched_ns;
    /** CPUs that the target could use in the end, and that had no events. */
    uint64_t unwatched_cpus;
};
