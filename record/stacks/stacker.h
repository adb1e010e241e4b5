// Turns a sample's registers and bytes into a stack in the profile.
#pragma once

#include "record/stacks/lookahead.h"

struct stacker {
    struct module_table *module_table;
    struct joiner joiner;
    struct unwind_stack stack;
    struct trim_watch trim_watch;
    struct u32_vector kernel_frames;
    /** For stacks that miss their root. */
    struct stack_chain stump;
    /** NULL until there has been a backlog. */
    struct lookahead *lookahead;
};

void stacker_init(struct stacker *stacker, struct module_table *module_table);
void stacker_deinit(struct stacker *stacker);

/** Begins the walks of samples that will be added before stacker_end_batch(). */
void stacker_look_ahead(struct stacker *stacker, const struct thread_table *thread_table,
                        const struct backlog *backlog);
void stacker_end_batch(struct stacker *stacker);

/** Adds the sample to the profile, now or once its stack has been joined. */
void stacker_add_sample(struct stacker *stacker, struct thread *thread, const struct event *event);

/** The stack of a thread that stands still, which may be read beyond the event's copy. */
stack_id stacker_still_stack(struct stacker *stacker, struct thread *thread,
                             const struct event *event, enum stack_kind *kind_ret);
