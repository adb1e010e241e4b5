#include "record/stacks/stack_base.h"

/** So that a read of whole words at the very end is still within the copy. */
#define MARGIN 64
/** A thread that needs guesses more often than this is never trimmed. */
#define WALKS_AFTER_A_GUESS 200
#define FOR_GOOD UINT32_MAX

static bool note_miss(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    struct trim_watch *watch = context;
    watch->was_missed |= avma + size > watch->missing.start && avma < watch->missing.end;
    *ret = 0;
    return false;
}

void trim_watch_init(struct trim_watch *watch, const struct sample_event *sample,
                     struct stack_memory *memory)
{
    uint64_t end = memory->avma + memory->bytes.size;
    *watch = (struct trim_watch){ .missing = { end, end + sample->trimmed_bytes } };
    if (sample->trimmed_bytes) {
        memory->fetch = note_miss;
        memory->context = watch;
        memory->base_avma = end;
    }
}

/** With the whole copy, each of them might have gone another way. */
static void cut_at_first_guess(struct unwind_stack *stack)
{
    vector_for_each (frame, &stack->frames) {
        if (frame->guessed) {
            frame->cfa = 0;
            stack->frames.count = (size_t)(frame - stack->frames.items) + 1;
            stack->end = UNWIND_CUT;
            return;
        }
    }
}

/** Returns false where the walk shows none, or the copy ends there already. */
static bool find_base(const struct unwind_input *input, const struct unwind_stack *stack,
                      struct stack_base *base)
{
    if (!stack->ends_at_thread_start || stack->frames.count < 2)
        return false;
    // The mark is the return address into the thread's first frame.
    const struct unwind_frame *second = &vector_last(&stack->frames) - 1;
    base->end_avma = second->cfa + MARGIN;
    base->mark_avma = second->cfa - (input->arch->link ? second->saved_gap + second->saved_size
                                                       : input->arch->address_size);
    return base->end_avma - input->memory.avma < input->memory.bytes.size &&
           stack_read(&input->memory, base->mark_avma, sizeof base->mark, &base->mark);
}

void base_search_update(struct base_search *search, struct source *source, uint32_t tid,
                        const struct trim_watch *watch, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    struct stack_base base = { .tid = tid };
    if (watch->was_missed || stack->guessed) {
        if (!search->probation)
            source->ops->trim_stacks(source, base);
        search->probation =
            MAX(search->probation, watch->was_missed ? FOR_GOOD : WALKS_AFTER_A_GUESS);
    } else if (search->probation) {
        search->probation--;
    } else if (find_base(input, stack, &base)) {
        source->ops->trim_stacks(source, base);
    }
    if (watch->was_missed)
        cut_at_first_guess(stack);
}
