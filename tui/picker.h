// The list of processes that `sps-top` offers when it is given no target.
#pragma once

#include <sys/types.h>

#include "base/vector.h"

struct process_entry {
    pid_t pid;
    /** Its use of one CPU, lately. */
    double cpu_share;
    uint64_t cpu_ns;
    uint64_t resident_bytes;
    char *command;
};

struct process_entries {
    /** The busiest first. */
    VECTOR_FIELDS(struct process_entry);
    uint64_t time;
};

/** Brings the list up to date. */
typedef void process_lister(struct process_entries *processes);

/** On the open terminal. Returns the chosen pid, or 0 if the user quits. */
pid_t pick_process(process_lister *update);
void process_entries_deinit(struct process_entries *processes);
