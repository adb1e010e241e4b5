// The threads and processes that are being followed.
#pragma once

#include "record/stacks/join.h"
#include "record/stacks/stack_base.h"
#include "record/waits/wall.h"

struct thread {
    thread_id id;
    uint32_t tid;
    struct process *process;
    /** When it exited, on the source's clock; else 0. */
    uint64_t exited;
    uint64_t next_cgroup_look;
    struct join_history history;
    struct base_search base_search;
    struct wall_thread wall;
};

/** Start with a zeroed one, and set the first three fields. */
struct thread_table {
    struct module_table *module_table;
    /** Called for each thread before it is dropped; may be NULL. */
    void (*on_end)(void *context, struct thread *thread, uint64_t time);
    void *context;

    /** struct thread by tid, and struct process by pid. */
    struct map threads;
    struct map processes;
    /** The tids of threads that have exited. A last sample may come after that. */
    struct u32_vector exited;
    struct remote_cache *code_cache;
};

void thread_table_deinit(struct thread_table *thread_table);

/** The thread of an event, which is added if it is new. */
struct thread *thread_table_find(struct thread_table *thread_table, const struct event *event);

void thread_table_on_fork(struct thread_table *thread_table, const struct event *event);
void thread_table_on_exec(struct thread_table *thread_table, const struct event *event);
void thread_table_on_name(struct thread_table *thread_table, const struct event *event);
void thread_table_on_exit(struct thread_table *thread_table, const struct event *event);

/** Asks /proc what each process has mapped, for when events have been lost. */
void thread_table_reread_mappings(struct thread_table *thread_table, uint64_t time);

/** Whether a thread of that process has yet to exit. */
bool thread_table_has_process(const struct thread_table *thread_table, uint32_t pid);
void thread_table_copy_threads(struct thread_table *thread_table, struct copier *copier);
void thread_table_copy_jits(struct thread_table *thread_table, struct copier *copier);

/** Call after each batch of events, which ended at `time`. */
void thread_table_end_batch(struct thread_table *thread_table, uint64_t time);
/** Ends the recording of every thread. */
void thread_table_finish(struct thread_table *thread_table, uint64_t time);
