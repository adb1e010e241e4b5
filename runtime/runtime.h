// A runtime gives frames that CFI can't. Each has a subfolder, and a row in runtimes.c.
//
// It has four ways to do so: a dialect changes how the unwinder steps, find_code() tells of code
// that is in no file, brief() has memory read at the sample, and amend_stack() changes the frames
// of a finished walk.
#pragma once

#include "module/module.h"
#include "profile/memory/copier.h"
#include "runtime/code.h"
#include "source/live/reach.h"
#include "source/source.h"
#include "symbols/labels.h"
#include "unwind/unwinder.h"

struct runtime_process;

/** What all runtimes share. The recorder sets the first five fields. */
struct runtime_host {
    struct profile *profile;
    const struct source *source;
    /** Sees to the name of a new frame in `module`, and takes over `labels`. */
    void (*name_frame)(void *context, struct module *module, frame_id frame, struct labels labels);
    /** Gives the thread of the sample in hand the name that its runtime has for it. */
    void (*name_thread)(void *context, const struct runtime_process *process, const char *name);
    void *context;
    /** Of the generated code of all processes; 0 until it is needed. */
    module_id jit_module;
    /** The time of the last sample for which a live process was asked about its code. */
    uint64_t last_refresh;
};

static inline module_id jit_module_of(struct runtime_host *host)
{
    if (!host->jit_module)
        host->jit_module = profile_add_module(host->profile, JIT_NAME, "");
    return host->jit_module;
}

/** The GIL knows its holder not by a thread's id, but by the address of its state. */
struct gil_sighting {
    uint64_t own_state;
    /** 0 unless the thread waits for it. */
    uint64_t avma;
    uint64_t holder_state;
};

struct runtime_process {
    uint32_t pid;
    /** When it began, in Unix nanoseconds; 0 if unknown. */
    uint64_t start_unix_ns;
    /** It has exited, or runs another program. */
    bool has_ended;
    // Of the sample in hand. A thread stands for the process, whose leader may be gone.
    pid_t tid;
    uint64_t time;
    uint8_t address_size;
    /** Valid during its walk. */
    const struct sample_event *sample;
    /** Its thread is held where it is, so the live process can be read in place of findings. */
    bool stands_still;
    /** amend_stack() may set it to what the runtime calls this wait, such as "GIL". Else NULL. */
    const char *wait_name;
    /** Likewise, or zeros. */
    struct gil_sighting gil;
};

/** An executable mapping of a module in which a runtime lives. */
struct runtime_mapping {
    struct address_range avmas;
    uint64_t load_bias;
    module_id module_id;
    struct module *module;
    /** NULL once it has been overwritten. */
    const struct elf_file *file;
};

/** A runtime in one process. After a fork or an exec, the process has a new one. */
struct runtime_instance {
    const struct runtime *runtime;
    struct runtime_host *host;
    struct runtime_process *process;
    /** As of the sample in hand, in order of address. */
    VECTOR(struct runtime_mapping) mappings;
    /** The runtime's state for this process, and that for all. Both begin zeroed. */
    void *own;
    void *shared;
};

/** A runtime leaves out what it has no use for. */
struct runtime {
    /** Whether the runtime's compiler made the module. */
    bool (*compiled)(const struct elf_file *file);
    /** For such modules, and for the code that find_code() finds. */
    const struct dialect *dialect;

    /** Whether the processes that map the module get an instance. With `is_everywhere`, all do. */
    bool (*lives_in)(const struct elf_file *file);
    bool is_everywhere;
    size_t own_size;
    size_t shared_size;
    void (*deinit_own)(void *own);
    void (*deinit_shared)(void *shared);
    /** Keeps the frames that have been copied already, under their new ids. */
    void (*copy_rows)(void *shared, struct copier *copier);

    /** For a forked child of a process that has generated code, at the time of the fork. */
    void (*inherit)(struct runtime_instance *self, const struct runtime_instance *parent);
    /** For generated code in a process that it lives in. It may give NULL. */
    const struct dialect *(*dialect_of_generated_code)(struct runtime_instance *self,
                                                       uint64_t avma);
    /** Returns whether the mapping is a message to the runtime, and so no code. */
    bool (*take_mapping)(struct runtime_instance *self, const struct event *event);
    /**
     * Learns of new code: once in each batch of events that needs it, and a last time when the
     * process ends.
     */
    void (*refresh)(struct runtime_instance *self, bool is_last);
    /** The code at `avma` at the time of the sample, or NULL. It lives until the next refresh. */
    const struct jit_code *(*find_code)(const struct runtime_instance *self, uint64_t avma);

    /**
     * For a module that it lives in: says how to read the process's threads at their samples. `ret`
     * starts zeroed, and may stay so.
     */
    void (*brief)(const struct elf_file *file, uint64_t load_bias, struct briefing *ret);

    /** The whole name of a thread that has given `name` to the kernel, or NULL. The caller frees
     * it. */
    char *(*complete_name)(struct runtime_instance *self, pid_t tid, uint64_t time,
                           const char *name);

    /** Whether amend_stack() might add to a walk of `input`. `is_cut`: the copy ends early. */
    bool (*may_amend)(struct runtime_instance *self, const struct unwind_input *input, bool is_cut);
    /** Returns whether it has added to `registers` what the walk lacked. It is then done again. */
    bool (*recover_registers)(struct runtime_instance *self, const struct unwind_input *input,
                              const struct unwind_stack *stack, struct unwind_registers *registers);
    /** Replaces frames, or adds some. Each tag is a frame_id. */
    void (*amend_stack)(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack);
};

extern const struct runtime runtime_erlang;
extern const struct runtime runtime_go;
extern const struct runtime runtime_java;
extern const struct runtime runtime_jit;
extern const struct runtime runtime_labels;
extern const struct runtime runtime_python;
