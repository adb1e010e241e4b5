// Takes the letters out of all inboxes, in order of time.
#pragma once

#include "perf/read/inbox.h"

struct due_inbox {
    uint64_t time;
    size_t channel;
};

struct merger {
    /** One for each channel. */
    struct inbox *inboxes;
    size_t count;
    /** A heap, with the earliest on top. */
    VECTOR(struct due_inbox) due;
};

void merger_init(struct merger *merger, struct perf_events *perf, struct stack_reach *reach);
void merger_deinit(struct merger *merger);

#define MERGE_ALL UINT64_MAX

typedef void letter_handler(void *context, size_t channel, struct letter *letter);

/**
 * Delivers all up to the time `limit`, which must be read before the call. Then whatever led to a
 * record up to it, such as the mapping of a sampled address, is already in some ring. Returns that
 * time, or an earlier one if it has left a sample from after `spare_from` to its reader, or an
 * inbox to its relief. MERGE_ALL as `spare_from` leaves nothing.
 */
uint64_t merger_run(struct merger *merger, uint64_t limit, uint64_t spare_from,
                    letter_handler *deliver, void *context);
