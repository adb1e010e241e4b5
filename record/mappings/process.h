// A process's executable mappings as they are at the time of the event in hand. This is the code
// space in which its samples are unwound.
#pragma once

#include "record/jit.h"
#include "record/mappings/module_table.h"
#include "source/system/remote_memory.h"
#include "unwind/unwinder.h"

struct mapping {
    struct address_range avmas;
    uint64_t load_bias;
    /** NULL for code that is in no file. */
    struct known_module *module;
    /** Its place in the order in which the process made them. */
    uint64_t number;
};

struct process {
    struct code_space space;
    struct module_table *module_table;
    struct remote_cache *code_cache;
    uint32_t pid;
    size_t thread_count;
    /** From its exec until a sample shows code of the new program. */
    bool is_being_loaded;
    /** In order of address, and never overlapping. */
    VECTOR(struct mapping) mappings;
    uint64_t mappings_made;
    struct jit jit;
    uint64_t jit_renewed;
    /** What the last renewal replaced, if that was only for its age. It is kept for one batch. */
    struct expired_jit {
        uint32_t generation;
        uint64_t renewed;
        uint64_t batch;
    } expired;
    /** Generated code is read anew for each batch of events. */
    uint64_t code_batch;
    uint32_t code_generation;

    // Of the event in hand. A thread stands for the process, whose leader may be gone.
    pid_t tid;
    uint64_t time;
    uint8_t address_size;
};

/** `start_unix_ns` is 0 if unknown. `parent`, whose mappings it inherits, may be NULL. */
struct process *process_create(struct module_table *module_table, struct remote_cache *code_cache,
                               uint32_t pid, uint64_t start_unix_ns, const struct process *parent);
void process_destroy(struct process *process);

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
