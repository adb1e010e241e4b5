// pprof's samples, which have no times: sums by stack, thread and marker.
#pragma once

#include "report/export/selection.h"

/** Allocated objects and bytes, and then those in use. */
#define PPROF_HEAP_VALUES 4

struct pprof_row {
    /** In `sites.stacks`. */
    uint32_t stack;
    /** The innermost span that its samples lie in, or 0. */
    string_id marker;
    /** NULL for time that no sample shows. */
    const struct profile_thread *thread;
    /** Samples, or calls. */
    uint64_t count;
    uint64_t weight;
    /** For a measure of the heap, in place of those two. */
    uint64_t heap[PPROF_HEAP_VALUES];
};

struct pprof_rows {
    VECTOR_FIELDS(struct pprof_row);
    struct sites sites;
    /** Threads of one name share their rows, and their ids are left out. */
    bool merges_threads;
};

void pprof_rows_init(struct pprof_rows *rows, const struct export_job *job, bool merge_threads);
void pprof_rows_deinit(struct pprof_rows *rows);
