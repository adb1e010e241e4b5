// The threads and processes that are being followed.
#pragma once

#include "record/stacks/join.h"
#include "record/stacks/stack_base.h"
#include "record/wall.h"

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
struct family {
    struct catalog *catalog;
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

void family_deinit(struct family *family);

/** The thread of an event, which is added if it is new. */
struct thread *family_thread(struct family *family, const struct event *event);

void family_on_fork(struct family *family, const struct event *event);
void family_on_exec(struct family *family, const struct event *event);
void family_on_name(struct family *family, const struct event *event);
void family_on_exit(struct family *family, const struct event *event);

/** Asks /proc what each process has mapped, for when events have been lost. */
void family_reread_mappings(struct family *family, uint64_t time);

/** Whether a thread of that process has yet to exit. */
bool family_has_process(const struct family *family, uint32_t pid);
void family_transfer_threads(struct family *family, struct transfer *transfer);
void family_transfer_jits(struct family *family, struct transfer *transfer);

/** Call after each batch of events, which ended at `time`. */
void family_end_batch(struct family *family, uint64_t time);
/** Ends the recording of every thread. */
void family_finish(struct family *family, uint64_t time);
