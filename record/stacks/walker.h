// Walks stacks, and keeps of each what the profile's `stack_content` asks for.
#pragma once

#include "record/mappings/process.h"
#include "record/stacks/callees.h"

struct walker {
    struct profile *profile;
    struct frame_table *frames;
    struct unwinder *unwinder;
    /** For stack_chain_intern(). */
    struct callees callees;
};

// Private: the rare cases of the two below.
bool walker_take_shortcut(struct walker *walker, struct process *process,
                          const struct unwind_input *input, bool is_cut,
                          struct unwind_stack *stack);
void walker_keep_only_labels(struct walker *walker, struct unwind_stack *stack);

/** Returns whether the stack needs no walk, and is in `stack` already. `is_cut` is of its copy. */
static inline bool walker_skip(struct walker *walker, struct process *process,
                               const struct unwind_input *input, bool is_cut,
                               struct unwind_stack *stack)
{
    return walker->profile->facts.stack_content != STACKS_NATIVE &&
           walker_take_shortcut(walker, process, input, is_cut, stack);
}

/** For any other stack. Each frame's tag is then a frame_id, or FRAME_HIDDEN. */
static inline void walker_walk(struct walker *walker, struct process *process,
                               const struct unwind_input *input, struct unwind_stack *stack)
{
    process_unwind(process, walker->unwinder, input, stack);
    if (walker->profile->facts.stack_content == STACKS_LABELS)
        walker_keep_only_labels(walker, stack);
}
