// A process as it is at the time of the event in hand: the code space in which its samples are
// unwound, with its files from the mappings and its generated code from the runtimes.
#pragma once

#include "base/map.h"
#include "record/mappings/mapping_list.h"
#include "record/names/frame_table.h"
#include "source/system/remote_memory.h"

/** What all processes share. Start with a zeroed one, and set the first six fields. */
struct process_table {
    struct profile *profile;
    const struct source *source;
    const struct timeline *timeline;
    struct module_table *modules;
    struct frame_table *frames;
    struct runtimes *runtimes;

    /** struct process. One that an exec has replaced is not here, but lives on with its threads. */
    struct map by_pid;
    uint32_t last_generation;
    /** NULL until generated code is read. */
    struct remote_cache *code_cache;
};

/** Call it after the last process_destroy(). */
void process_table_deinit(struct process_table *table);
/** Asks /proc what each process has mapped, for when events have been lost. */
void process_table_reread_mappings(struct process_table *table, uint64_t time);

struct process {
    struct code_space space;
    struct process_table *table;
    uint32_t pid;
    /** In the profile. An exec keeps it. */
    process_id row;
    /** Its threads, and those of them that have not exited. */
    size_t thread_count;
    size_t running_threads;
    uint64_t arguments_read_at;
    /** For its title: the time of the request that stands for it; the next look; the last batch. */
    struct {
        uint64_t since;
        uint64_t due;
        uint64_t batch;
    } title;
    /** From its exec until a sample shows code of the new program. */
    bool is_being_loaded;
    /** Code that was moved before we knew of it has been looked for. */
    bool was_searched;
    struct mapping_list mappings;
    struct instances runtimes;

    /** The last batch of events with a sample of it; 0 if the runtimes' mappings have changed. */
    uint64_t batch;
    /** Generated code is read anew in each batch. 0 until it is. */
    uint32_t code_generation;
    uint64_t jit_renewed;
    /** What the last renewal replaced, if that was in this batch and only for its age; else 0. */
    struct expired_jit {
        uint32_t generation;
        uint64_t renewed;
    } expired;
};

/**
 * Adds it to the table, in place of any with that pid. `start_unix_ns` is 0 if unknown. `parent`,
 * whose mappings it inherits, may be NULL.
 */
struct process *process_create(struct process_table *table, uint32_t pid, uint64_t start_unix_ns,
                               const struct process *parent);
void process_destroy(struct process *process);

/** The thread of the sample in hand. It stands for the process, whose leader may be gone. */
static inline pid_t process_tid(const struct process *process)
{
    return process->runtimes.process.tid;
}

void process_add_mapping(struct process *process, const struct event *event);

/** Whether it maps that module, and sps could not get the file. */
bool process_lacks_file(const struct process *process, module_id module);

/** Returns false for a sample that has no registers to walk from. It changes nothing. */
bool process_read_sample(struct process *process, const struct sample_event *sample,
                         struct unwind_input *ret);
/** Call before asking about the addresses of a sample. */
void process_enter(struct process *process, const struct event *sample, uint8_t address_size);
/** Walks a stack, and leaves a frame_id as each frame's tag. */
void process_unwind(struct process *process, struct unwinder *unwinder,
                    const struct unwind_input *input, struct unwind_stack *stack);
/** Likewise for a chain that the kernel walked. */
void process_follow_chain(struct process *process, struct unwinder *unwinder,
                          const struct unwind_input *input, struct span chain,
                          struct unwind_stack *stack);
