// The threads that the ptrace source follows: when to stop each, and what to do when one stops.
//
// Only a thread that /proc shows running is ever stopped, so sleepers sleep on. Its CPU time then
// decides whether a sample is due, since "running" includes waiting for a CPU.
#pragma once

#include "base/map.h"
#include "perf/procfs.h"
#include "perf/queue.h"

struct tracee;

/** Set the first fields, and zero the rest. All calls must come from the tracing thread. */
struct tracees {
    struct queue *queue;
    uint64_t period_ns;
    size_t stack_bytes;
    bool tells_switches;

    /** Used by all of them while they were sampled. */
    uint64_t cpu_ns;
    /** Threads that were asked to stop, and haven't yet. */
    size_t awaited;
    /** There is a new mapping, whose file the reader should open soon. The caller clears it. */
    bool has_news;

    bool is_sampling;

    // Private.
    VECTOR(struct tracee *) all;
    struct map by_tid;
    struct map processes;
    size_t next_idle;
    /** The CPU time of all processes when last read, and the idle threads to look at since. */
    uint64_t process_cpu_ns;
    size_t looks_owed;
    uint8_t *stack;
};

void tracees_deinit(struct tracees *tracees);

/** Returns 0 or an errno. A thread that `awaits_exec` is not sampled until then. */
MUST_CHECK int tracees_seize(struct tracees *tracees, struct thread_id thread, bool awaits_exec);
bool tracees_has(const struct tracees *tracees, pid_t tid);

void tracees_start_sampling(struct tracees *tracees);
void tracees_stop_sampling(struct tracees *tracees);
/** Asks those that run to stop. Returns false if they are many and all idle: tick less often. */
bool tracees_tick(struct tracees *tracees);
/** Brings `cpu_ns` up to date. */
void tracees_count(struct tracees *tracees);

/** Deals with a stop, given by the `si_status` of waitid(), and lets the thread go on. */
void tracees_on_stop(struct tracees *tracees, pid_t tid, int status);
/** Call it before the thread is reaped. */
void tracees_on_exit(struct tracees *tracees, pid_t tid);
