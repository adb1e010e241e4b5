#include "record/stacks/walker.h"

#include "record/stacks/stack_chain.h"

#define NO_LABEL_NAME "[no label]"

bool walker_take_shortcut(struct walker *walker, struct process *process,
                          const struct unwind_input *input, bool is_cut, struct unwind_stack *stack)
{
    uint64_t content = walker->profile->facts.stack_content;
    if (content == STACKS_LEAF) {
        const uint64_t *pc = &input->registers.values[input->arch->pc];
        process_follow_chain(process, walker->unwinder, input,
                             (struct span){ (const uint8_t *)pc, sizeof *pc }, stack);
        stack->frames.count = MIN(stack->frames.count, 1); // a link register adds the caller
    } else if (content == STACKS_LABELS &&
               !instances_may_amend(&process->runtimes, input, is_cut)) {
        stack->frames.count = 0;
        vector_push(&stack->frames, { .tag = frame_stand_in(walker->frames, NO_LABEL_NAME) });
    } else {
        return false;
    }
    stack->end = stack->frames.count ? UNWIND_ROOT : UNWIND_UNMAPPED;
    stack->guessed = false;
    return true;
}

void walker_keep_only_labels(struct walker *walker, struct unwind_stack *stack)
{
    bool has_labels = false;
    vector_for_each (frame, &stack->frames) {
        if (walker->profile->frames.items[frame->tag].kind == FRAME_KIND_LABEL)
            has_labels = true;
        else
            frame->tag = FRAME_HIDDEN;
    }
    if (!has_labels && stack->end == UNWIND_ROOT && stack->frames.count)
        stack->frames.items->tag = frame_stand_in(walker->frames, NO_LABEL_NAME);
}
