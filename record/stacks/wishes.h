// Learns from a thread's walks what the source should copy for it: less, where its stack ends
// within the kernel's copy, and more, where its callers lie beyond. See source/live/reach.h.
#pragma once

#include "record/stacks/walker.h"
#include "source/live/reach.h"

/** For each thread. A zeroed one is ready. */
struct thread_wishes {
    /** NULL before its first sample. */
    struct stack_reach *reach;
    uint32_t tid;
    struct wish wish;
    /** So many more walks must go well before its copies are trimmed. Guesses probe past the end.
     */
    uint32_t probation;
    /** When a walk last needed more than the copy. */
    uint64_t needed_at;
    uint64_t next_rehearsal;
    uint8_t futile_rehearsals;
    uint8_t next_window;
};

void thread_wishes_deinit(struct thread_wishes *wishes);

/** For one walk: serves it the sample's pieces, and sees what it asks for. */
struct walk_watch {
    const struct sample_event *sample;
    struct address_range trimmed;
    /** The last address that the sample lacked. */
    uint64_t missed_avma;
    bool has_missed_trimmed;
    bool has_used_piece;
};

/** Call it before the walk. `watch` must last as long as `memory`. */
void walk_watch_init(struct walk_watch *watch, const struct sample_event *sample,
                     struct stack_memory *memory);
/** Whether the walk needed memory that was read beside the kernel's copy. */
bool walk_watch_went_beyond(const struct walk_watch *watch, const struct unwind_input *input,
                            const struct unwind_stack *stack);

/** The memory of a running process, for one walk at a time. A zeroed one is ready. */
struct live_memory {
    pid_t tid;
    uint32_t generation;
    struct remote_cache *pages;
    /** The addresses that the walk has asked for. */
    struct u64_vector asked;
    /** For walks that only show where they go. */
    struct unwind_stack rehearsal;
};

void live_memory_deinit(struct live_memory *live);
/** Lets `memory` go on past its copy, into the process as it is from now on. */
void live_memory_lend(struct live_memory *live, const struct process *process,
                      struct stack_memory *memory);

/** A sample whose walk is done. */
struct walked_sample {
    const struct event *event;
    struct process *process;
    const struct walk_watch *watch;
    const struct unwind_input *input;
    struct unwind_stack *stack;
};

/** If the walk has missed bytes that were trimmed, this also cuts off its guesses. */
void thread_wishes_learn(struct thread_wishes *wishes, struct stack_reach *reach,
                         struct walker *walker, struct live_memory *live,
                         const struct walked_sample *walked);
