// What a recorder is made of. recorder.c puts it together, and dispatch.c gives it the events.
#pragma once

#include "record/calls/call_recorder.h"
#include "record/heap/ledger.h"
#include "record/markers/marker_collector.h"
#include "record/waits/wall.h"

struct recorder {
    struct profile *profile;
    struct source *source;
    struct timeline timeline;
    struct pauses pauses;
    struct frame_table frames;
    struct module_table modules;
    struct runtimes runtimes;
    struct process_table processes;
    struct thread_table threads;
    struct stacker stacker;
    struct object_finder objects;
    /** NULL unless wall time is recorded. */
    struct wall *wall;
    /** NULL unless calls are traced. */
    struct call_recorder *calls;
    /** NULL unless the heap is sampled. */
    struct heap_ledger *heap;
    /** NULL for a stored recording. */
    struct marker_collector *markers;
    uint64_t pauses_read_at;
    /** That of the latest event, and of the latest that was no sample or count. */
    uint64_t time;
    uint64_t last_change;
    bool has_missed_mappings;
    uint64_t next_reread;
    bool samples_cpu_time;
    /** By `further` of the first source's events. */
    measure_id measure_of_event[1 + MAX_FURTHER_EVENTS];
};
