// All runtimes as one: what the recorder calls, with no knowledge of any of them.
#pragma once

#include "runtime/runtime.h"
#include "runtime/sites.h"

/** A bit for each runtime. */
typedef uint32_t runtime_set;

/** What the runtimes make of a module. */
struct runtime_claims {
    /** Those that live in it. */
    runtime_set residents;
    /** NULL for ordinary code. */
    const struct dialect *dialect;
};

struct runtime_claims runtimes_claim(const struct elf_file *file);
/** Has the residents of a module fill in `ret`, until one has given it a gatherer. */
void runtimes_brief(runtime_set residents, const struct elf_file *file, uint64_t load_bias,
                    struct briefing *ret);

struct runtimes {
    struct runtime_host host;
    /** By runtime. */
    void **shared;
};

void runtimes_init(struct runtimes *runtimes, struct runtime_host host);
void runtimes_deinit(struct runtimes *runtimes);
/** Keeps the frames that have been copied already. */
void runtimes_copy_rows(struct runtimes *runtimes, struct copier *copier);

/** The runtimes in one process. It must not move. */
struct instances {
    /** Its owner sets the sample in hand. */
    struct runtime_process process;
    struct jit_sites sites;

    // Private.
    struct runtimes *runtimes;
    /** In the order of their runtimes. */
    VECTOR(struct runtime_instance) all;
    runtime_set present;
    bool is_fresh;
    /** The time of the last sample that was counted for code in doubt. */
    uint64_t doubted_at;
    /** Holds what the last rule that was found points at. */
    struct lul_table *cfi;
};

void instances_init(struct instances *instances, struct runtimes *runtimes, uint32_t pid,
                    uint64_t start_unix_ns);
/** For a child that was forked at `time` from a process with generated code. */
void instances_inherit(struct instances *instances, const struct instances *parent, uint64_t time);
void instances_deinit(struct instances *instances);
/** For when the process or the recording ends: some JITs name their code only then. */
void instances_finish(struct instances *instances, pid_t tid, uint64_t time);
/** Keeps the frames that have been copied already. The tags of generated code are then void. */
void instances_copy_rows(struct instances *instances, struct copier *copier);

/** Returns whether the mapping is a message to a runtime, and so no code. */
bool instances_take_mapping(struct instances *instances, const struct event *event);
/** Forgets the mappings, and lets generated code be looked at again. */
void instances_begin_batch(struct instances *instances);
/** Call it after that for each mapping whose module has residents, in order of address. */
void instances_add_mapping(struct instances *instances, runtime_set residents,
                           struct runtime_mapping mapping);

// For code that is in no file. `region_avma` is the start of its mapping.
void instances_find_site(struct instances *instances, uint64_t avma, struct code_site *ret);
uint32_t instances_tag(struct instances *instances, uint64_t avma, uint64_t region_avma);
/** Turns those tags into frame ids. Returns whether some of the code has been replaced. */
bool instances_resolve_tags(struct instances *instances, struct unwind_stack *stack);

// As in struct runtime.
char *instances_complete_name(struct instances *instances, pid_t tid, uint64_t time,
                              const char *name);
bool instances_may_amend(struct instances *instances, const struct unwind_input *input,
                         bool is_cut);
bool instances_recover_registers(struct instances *instances, const struct unwind_input *input,
                                 const struct unwind_stack *stack,
                                 struct unwind_registers *registers);
void instances_amend_stack(struct instances *instances, const struct unwind_input *input,
                           struct unwind_stack *stack);
