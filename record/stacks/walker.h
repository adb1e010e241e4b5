// Walks stacks, and keeps of each what the profile's `stack_content` asks for.
#pragma once

#include "record/mappings/process.h"

struct walker {
    struct profile *profile;
    struct frame_table *frames;
    struct unwinder *unwinder;
};

/** Returns whether the stack needs no walk, and is in `stack` already. `is_cut` is of its copy. */
bool walker_skip(struct walker *walker, struct process *process, const struct unwind_input *input,
                 bool is_cut, struct unwind_stack *stack);

/** For any other stack. Each frame's tag is then a frame_id, or FRAME_HIDDEN. */
void walker_walk(struct walker *walker, struct process *process, const struct unwind_input *input,
                 struct unwind_stack *stack);
