// Reads the arguments of live processes into their rows. That waits for the end of a batch of
// events and is rationed, so that no sample waits for it. A process that has ended by then has
// none.
#pragma once

#include "record/mappings/process.h"

struct argument_request {
    uint32_t pid;
    uint64_t time;
};

struct argument_requests {
    VECTOR_FIELDS(struct argument_request);
};

/** Reads those of the first few processes, with their parents if those are unknown. */
void arguments_read_some(struct argument_requests *requests, struct process_table *processes,
                         uint64_t time);
