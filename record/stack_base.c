#include "record/stack_base.h"

/** So that a read of whole words at the very end is still within the copy. */
#define MARGIN 64

void stack_base_tell(struct source *source, const struct event *event,
                     const struct unwind_input *input, const struct unwind_stack *stack)
{
    if (!source->ops->trim_stacks)
        return;
    if (event->sample.stack_is_trimmed) {
        // Its callers may be on another stack, which lies right beyond its own.
        if (stack->end == UNWIND_CUT)
            source->ops->trim_stacks(
                source, (struct stack_base){ .tid = event->tid, .end_avma = STACK_HAS_NO_END });
        return;
    }
    if (!stack->ends_at_thread_start || stack->guessed || stack->frames.count < 2)
        return;
    // The mark is the return address into the thread's first frame.
    const struct unwind_frame *second = &vector_last(&stack->frames) - 1;
    size_t depth =
        input->arch->link ? second->saved_gap + second->saved_size : input->arch->address_size;
    struct stack_base base = { event->tid, second->cfa + MARGIN, .mark_avma = second->cfa - depth };
    if (base.end_avma - input->memory.avma < input->memory.bytes.size &&
        stack_read(&input->memory, base.mark_avma, sizeof base.mark, &base.mark))
        source->ops->trim_stacks(source, base);
}
