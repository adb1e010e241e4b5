#include "record/calls/fibers.h"

#define MAX_SUSPENDED 65536
#define MAX_SUSPENDED_CALLS (1U << 20)

void fibers_deinit(struct fibers *fibers)
{
    vector_for_each (fiber, &fibers->suspended)
        vector_deinit(&fiber->calls);
    vector_deinit(&fibers->suspended);
}

static bool is_of_handler(int64_t position)
{
    return position < -ALTSTACK_DEPTH / 2;
}

/** Of the first suspended fiber whose calls are all at `position` or above. */
static size_t index_above(const struct fibers *fibers, int64_t position)
{
    size_t low = 0;
    for (size_t high = fibers->suspended.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (fibers->suspended.items[middle].cfa < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void suspend(struct fibers *fibers, struct call_stack *stack)
{
    const struct open_calls *open = &stack->open;
    if (open->count && vector_last(open).frame != FRAME_TRUNCATED &&
        fibers->suspended.count < MAX_SUSPENDED &&
        fibers->suspended_calls + open->count <= MAX_SUSPENDED_CALLS) {
        struct fiber fiber = { vector_last(open).cfa, fibers->position,
                               .is_off_stack = fibers->is_off_stack };
        vector_append(&fiber.calls, open->items, open->count);
        fibers->suspended_calls += open->count;
        size_t index = index_above(fibers, fiber.cfa);
        vector_replace(&fibers->suspended, index, 0, &fiber, 1);
    }
    call_stack_suspend(stack);
}

static void count_unseen_call(const struct call_stack *stack, const char *cause, const char *advice)
{
    if (stack->is_paused)
        return;
    stack->log.profile->facts.missing_entries++;
    profile_note(stack->log.profile, NOTE_RECORDING, 0, cause, advice);
}

/** The callers of what runs at `position` are not known. */
static void begin_unknown(struct call_stack *stack, int64_t position)
{
    struct open_call root = { .cfa = position + NEAR_WORDS,
                              .frame = FRAME_TRUNCATED,
                              .is_shown = !stack->has_focus,
                              .depth = !stack->has_focus };
    call_stack_inherit(stack, &(struct open_calls){ &root, 1, 1 }, 0);
    count_unseen_call(
        stack,
        "the program changes stacks by code of its own, and some calls are under [truncated]",
        "For their callers, record it with 'sps record'.");
}

static void resume(struct fibers *fibers, struct call_stack *stack, size_t index)
{
    struct fiber fiber = fibers->suspended.items[index];
    vector_erase(&fibers->suspended, index, 1);
    fibers->suspended_calls -= fiber.calls.count;
    suspend(fibers, stack);
    fibers->is_off_stack = fiber.is_off_stack;
    if (fiber.is_off_stack && fibers->facts->have_moved)
        begin_unknown(stack, fiber.cfa);
    else
        call_stack_inherit(stack, &fiber.calls, 0);
    vector_deinit(&fiber.calls);
}

/** Whether a frame at `cfa` takes the place of one of the calls, as it does after a jump. */
static bool replaces_a_call(const struct open_calls *calls, int64_t cfa, int64_t slack)
{
    for (size_t i = calls->count; i-- && calls->items[i].cfa <= cfa;)
        if (cfa - calls->items[i].cfa <= slack)
            return true;
    return false;
}

void fibers_follow_entry(struct fibers *fibers, struct call_stack *stack, int64_t cfa, bool is_jump)
{
    const struct open_calls *open = &stack->open;
    int64_t innermost = open->count ? vector_last(open).cfa : cfa;
    if (is_of_handler(cfa) || is_of_handler(innermost) ||
        (open->count && cfa <= innermost && cfa > MIN(fibers->position, innermost) - NEAR_WORDS))
        return;
    size_t above = index_above(fibers, cfa);
    const struct fiber *suspended = fibers->suspended.items;
    if (above < fibers->suspended.count &&
        cfa > MIN(suspended[above].position, suspended[above].cfa) - NEAR_WORDS) {
        resume(fibers, stack, above);
        return;
    }
    if (replaces_a_call(open, cfa, NEAR_WORDS))
        return;
    if (above && replaces_a_call(&suspended[above - 1].calls, cfa, 0)) {
        resume(fibers, stack, above - 1);
        return;
    }
    // Large frames of code that is not traced may lie in between.
    bool may_share_stack = llabs(innermost - cfa) < fibers->facts->stack_size;
    bool may_be_callee = may_share_stack && cfa < innermost;
    if (!open->count || (may_be_callee && !fibers->is_off_stack) || (may_share_stack && is_jump))
        return;
    suspend(fibers, stack);
    fibers->is_off_stack = true;
    if (may_be_callee)
        begin_unknown(stack, cfa);
}

void fibers_follow_exit(struct fibers *fibers, struct call_stack *stack, uint32_t function,
                        int64_t position)
{
    const struct open_calls *open = &stack->open;
    size_t above = index_above(fibers, position + 1);
    if (above < fibers->suspended.count && !is_of_handler(position)) {
        const struct fiber *fiber = &fibers->suspended.items[above];
        bool is_nearer = !open->count || vector_last(open).function != function ||
                         vector_last(open).cfa <= position || fiber->cfa < vector_last(open).cfa;
        if (is_nearer && vector_last(&fiber->calls).function == function &&
            position > fiber->position - NEAR_WORDS)
            resume(fibers, stack, above);
    }
    bool is_near =
        open->count && position < open->items->cfa + NEAR_WORDS &&
        (vector_last(open).cfa - position < fibers->facts->stack_size || is_of_handler(position));
    if (is_near && call_stack_exit(stack, function, position))
        return;

    // It has returned from a call that this thread has not seen.
    bool goes_on = open->count == 1 && open->items->frame == FRAME_TRUNCATED;
    if (is_near && !goes_on && position > vector_last(open).cfa - NEAR_WORDS) {
        count_unseen_call(stack, "functions returned that had seemed to be over", NULL);
        return;
    }
    fibers->facts->have_moved |= !goes_on;
    suspend(fibers, stack);
    fibers->is_off_stack = true;
    begin_unknown(stack, position);
}
