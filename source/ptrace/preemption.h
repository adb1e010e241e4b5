// Proves which thread the wake-up of the calling one has pushed off its CPU, and that it did so in
// a tick's own interrupt. If that tick found user code, the other thread now waits outside any
// system call.
#pragma once

#include "source/live/wake_habits.h"
#include "source/ptrace/ticks.h"
#include "source/system/procfs.h"

struct scheduler_files {
    pid_t tid;
    int sched_fd;
    int schedstat_fd;
};

/** For one thread, which is bound to one CPU. */
struct preemption {
    struct scheduler_files own;
    /** Of the thread that we last preempted. To open them again would hold it up. */
    struct scheduler_files theirs;
    struct wake_habits *habits;
    struct run_counts counts;
    uint64_t charges;
    /** Ours, as they were when the CPU changed hands. */
    struct sched_times switched;
    /** That was a moment after our wake-up, so it may have been for another reason. */
    bool is_inexact;
    /** So much time was stolen that the tick may have been charged to nobody. */
    bool tick_may_be_uncharged;
};

/** A thread that was preempted, and a way to see that it still waits. */
struct preempted {
    int schedstat_fd;
    struct run_counts counts;
    /** The least time that it has taken to see that. */
    uint64_t quickest_check_ns;
};

/** Returns false if this kernel lacks the files that it takes. Needs deinit either way. */
bool preemption_init(struct preemption *preemption, struct wake_habits *habits);
void preemption_deinit(struct preemption *preemption);

/** Call it last before a sleep that is to end with a tick. */
void preemption_prepare(struct preemption *preemption);
/**
 * Call it first after that. Returns false unless it is known when our wake-up took the CPU from
 * another thread. If the wake-up `was_on_time` for sure, others may have run in between.
 */
bool preemption_is_proven(struct preemption *preemption, bool was_on_time);
/** No tick has been charged to us since. Else another CPU's may pass for the one of the proof. */
bool preemption_still_holds(const struct preemption *preemption);

/** Whether `thread` is the one that lost the CPU to us. `ret` holds until the next call. */
bool preemption_was_of(struct preemption *preemption, struct thread_id thread,
                       struct preempted *ret);
/** Another CPU can take it over at any time, so act at once. */
bool preempted_still_waits(struct preempted *preempted);
