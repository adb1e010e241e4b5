// The threads and processes that are being followed.
#pragma once

#include "record/stacks/stacker.h"
#include "record/threads/arguments.h"

struct thread {
    thread_id id;
    uint32_t tid;
    struct process *process;
    /** When it exited, on the source's clock; else 0. */
    uint64_t exited;
    uint64_t next_cgroup_look;
    bool was_sampled;
    bool has_runtime_name;
    struct thread_stacks stacks;
    /** NULL unless its wall time is recorded. Whoever sets it frees it. */
    struct wall_thread *wall;
};

/** Start with a zeroed one, and set the first five fields. */
struct thread_table {
    struct profile *profile;
    const struct timeline *timeline;
    struct process_table *processes;
    /** Called for each thread that ends. */
    void (*on_end)(void *context, struct thread *thread, uint64_t time);
    void *context;

    /** struct thread. */
    struct map by_tid;
    /** The tids of threads that have exited. A last sample may come after that. */
    struct u32_vector exited;
    struct argument_requests without_arguments;
};

void thread_table_deinit(struct thread_table *threads);

/** The thread of an event, which is added if it is new. */
struct thread *thread_table_find(struct thread_table *threads, const struct event *event);

void thread_table_on_fork(struct thread_table *threads, const struct event *event);
void thread_table_on_exec(struct thread_table *threads, const struct event *event);
void thread_table_on_name(struct thread_table *threads, const struct event *event);
/** It counts for more than the kernel's, and the first one from the start. A leader keeps its own.
 */
void thread_table_take_runtime_name(struct thread_table *threads, uint32_t tid, const char *name,
                                    uint64_t time);
void thread_table_on_exit(struct thread_table *threads, const struct event *event);

/** Whether it has exited as the last of its process, and no exec has replaced that. */
bool thread_table_ends_process(const struct thread_table *threads, const struct thread *thread);
/** Whether a thread of that process has yet to exit. */
bool thread_table_has_process(const struct thread_table *threads, uint32_t pid);
void thread_table_copy_threads(struct thread_table *threads, struct copier *copier);
/** Keeps, for the runtimes of each process, the frames that have been copied already. */
void thread_table_copy_processes(struct thread_table *threads, struct copier *copier);

/** Call after each batch of events, which ended at `time`. */
void thread_table_end_batch(struct thread_table *threads, uint64_t time);
/** Ends the recording of every thread. */
void thread_table_finish(struct thread_table *threads, uint64_t time);
