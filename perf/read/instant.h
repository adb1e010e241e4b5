// Proves that a thread has not run since its sample.
//
// The sample's interrupt wakes a reader that is bound to that CPU, which pushes the thread off it.
// Mostly the reader then runs with no delay. It must keep the CPU, and no other CPU may take the
// thread over. If the scheduler picks a third thread first, its clock has to show that the sampled
// one last ran when the reader was woken.
#pragma once

#include "source/live/wake_habits.h"
#include "source/system/procfs.h"

/** A file in the /proc of the thread that was read last. To open it anew would hold that up. */
struct kept_file {
    pid_t tid;
    int fd;
};

/** For one reader. */
struct instant {
    uint32_t cpu;
    int schedstat_fd;
    int sched_fd;
    struct wake_habits habits;

    // As it went to sleep.
    uint64_t slept_at;
    struct run_counts counts;
    // As it woke. `woke_at` is 0 unless a sample woke it, and there is hope of a proof.
    uint64_t woke_at;
    long switches;
    /** From then to the end of its read; 0 if there was none. */
    uint64_t read_ns;
    uint64_t delay_ns;
    /** After a long delay: when it was woken, on the scheduler's clock. Else 0. */
    uint64_t woken_at;

    struct kept_file their_stat;
    struct kept_file their_sched;
};

/** Call these on the reader's thread. */
void instant_init(struct instant *instant, uint32_t cpu);
void instant_deinit(struct instant *instant);

/** Last before a sleep; and first after it, if a sample ended it. */
void instant_before_sleep(struct instant *instant);
void instant_after_sample(struct instant *instant);

/** Whether the sample at `time` is the one that has woken the reader. */
bool instant_came_with(const struct instant *instant, uint64_t time, bool is_newest);
/** For that sample: whether its thread left the CPU then, and so is worth a read. */
bool instant_is_fresh(struct instant *instant, struct thread_id thread, uint64_t time);
/** Whether the reader had to wait for its turn, and not only for the end of an interrupt. */
bool instant_has_queued(const struct instant *instant);
/** Call it after the read. */
bool instant_has_lasted(struct instant *instant, struct thread_id thread);
