// Turns a sample's registers and bytes into a stack in the profile.
#pragma once

#include "record/stacks/lookahead.h"
#include "record/stacks/stack_chain.h"
#include "record/stacks/wishes.h"

/** What is kept from one sample of a thread for the next. A zeroed one is ready. */
struct thread_stacks {
    /** The last stack that reached the root. */
    struct stack_chain last;
    /** In a stored recording: it has come near the end of the copy, and may need a join. */
    bool runs_deep;
    struct thread_wishes wishes;
};

void thread_stacks_deinit(struct thread_stacks *stacks);

/** It must not move. */
struct stacker {
    struct profile *profile;
    struct source *source;
    const struct timeline *timeline;
    struct frame_table *frames;

    struct walker walker;
    struct unwind_stack stack;
    struct walk_watch watch;
    struct live_memory live;
    /** The time of the last sample that was cut. */
    uint64_t last_cut;
    struct u32_vector kernel_frames;
    /** For stacks that miss their root. */
    struct stack_chain stump;
    /** NULL until there has been a backlog. */
    struct lookahead *lookahead;
};

void stacker_init(struct stacker *stacker, struct source *source, const struct timeline *timeline,
                  struct frame_table *frames, struct module_table *modules);
void stacker_deinit(struct stacker *stacker);

/** Begins the walks of samples that will be added before stacker_end_batch(). */
void stacker_look_ahead(struct stacker *stacker, const struct map *processes,
                        const struct backlog *backlog);
void stacker_end_batch(struct stacker *stacker);

void stacker_add_sample(struct stacker *stacker, struct process *process, thread_id thread,
                        struct thread_stacks *stacks, const struct event *event,
                        measure_id measure);

/** The stack of a sample that the thread has copied by itself, and that the source learns nothing
 * from. */
stack_id stacker_copied_stack(struct stacker *stacker, struct process *process,
                              const struct event *event, enum stack_kind *kind_ret);

/** The stack of a thread that stands still, which may be read beyond the event's copy. */
stack_id stacker_still_stack(struct stacker *stacker, struct process *process,
                             const struct event *event, enum stack_kind *kind_ret);

/** For when the profile's rows get new ids. */
void stacker_forget_rows(struct stacker *stacker);
