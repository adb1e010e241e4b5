// Reads the arguments of live processes into their rows.
#pragma once

#include "record/mappings/process.h"

/** Its parent too, if that is unknown. Returns false if it has ended, or has no arguments yet. */
bool arguments_read(struct profile *profile, process_id process);

struct argument_request {
    uint32_t pid;
    uint64_t time;
};

struct argument_requests {
    VECTOR_FIELDS(struct argument_request);
};

/** Serves only the first few, and keeps them, since a process may set a title. Call it after a
 * batch of events, so that no sample waits for it. */
void arguments_read_some(struct argument_requests *requests, struct process_table *processes,
                         uint64_t time);
