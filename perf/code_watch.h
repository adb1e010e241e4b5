// Notices new executable mappings where the kernel doesn't report them, by reading /proc again.
#pragma once

#include "perf/procfs.h"

struct known_mapping {
    uint64_t start;
    uint64_t end;
    /** Of all that is known about it. */
    uint64_t hash;
};

struct known_mappings {
    VECTOR_FIELDS(struct known_mapping);
};

/** One for each process. Zeroed, it knows no mapping. */
struct code_watch {
    struct known_mappings known;
    uint64_t rests_until;
};

/**
 * Hands over the mappings that are new, and returns whether there were any. A process with very
 * many is read only now and then, or when `ip` is in none that is known, as 0 never is.
 */
bool code_watch_update(struct code_watch *watch, struct thread_id thread, uint64_t ip,
                       event_handler *handle, void *context);
void code_watch_deinit(struct code_watch *watch);
