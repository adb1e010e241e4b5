// The threads that may be running at the next tick, with what it takes to sample them.
#pragma once

#include "source/ptrace/births.h"
#include "source/ptrace/bystanders.h"
#include "source/ptrace/code_watch.h"
#include "source/ptrace/preemption.h"

struct lined_process {
    pid_t pid;
    /** Before the tick. */
    struct tick_charges charges;
    bool has_one_thread;
    /** Its part of the lineup's. It has none while they are likely to change. */
    size_t first_mapping;
    size_t mapping_count;
    struct bystanders bystanders;
};

struct lined_thread {
    struct thread_id id;
    uint32_t last_cpu;
    uint64_t dropped_signals;
    uint64_t handled_signals;
    /** Its index in the lineup. */
    size_t process;
};

/** Zeroed, it is empty. */
struct lineup {
    VECTOR(struct lined_process) processes;
    /** Those of a process are next to each other. */
    VECTOR(struct lined_thread) threads;
    struct known_mappings mappings;
    /** All `charges` were read between these two times. */
    uint64_t read_from;
    uint64_t read_by;
    /** Later processes are not known yet. */
    struct newest_id newest;
};

/** A thread that waits for its CPU in user code. */
struct quarry {
    struct lined_thread thread;
    struct lined_process process;
    struct preempted preempted;
    struct known_mappings mappings;
    struct newest_id newest;
};

/** For a proven preemption on `cpu`. If it returns true, the caller frees `ret->mappings`. */
bool lineup_find(const struct lineup *lineup, struct preemption *preemption, uint32_t cpu,
                 uint64_t tick_time, struct quarry *ret);
void lineup_deinit(struct lineup *lineup);
