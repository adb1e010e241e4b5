// A stack that has been interned, kept so that the next need look up only the frames that differ.
#pragma once

#include "profile/memory/copier.h"
#include "record/stacks/callees.h"
#include "unwind/unwinder.h"

/** A tag for frames that stacks leave out. No walk finds this frame. */
#define FRAME_HIDDEN FRAME_TRUNCATED

static inline stack_id stack_with(struct profile *profile, stack_id stack, frame_id frame)
{
    return frame == FRAME_HIDDEN ? stack : profile_intern_stack(profile, stack, frame);
}

struct stack_link {
    /** Its tag is a frame_id. It counts as guessed if any frame further out is. */
    struct unwind_frame frame;
    /** The stack from the root to this frame. */
    stack_id stack;
    /** For a join: a hash of what the frame's callee saved of it; 0 if unknown. */
    uint32_t fingerprint;
};

/** A zeroed one is empty. */
struct stack_chain {
    /** What the first link hangs from. */
    stack_id base;
    /** The outermost comes first. */
    VECTOR(struct stack_link) links;
};

/** Puts `frames`, whose leaf comes first, in place of all but the `kept` outermost links. */
void stack_chain_replace(struct stack_chain *chain, struct callees *callees, size_t kept,
                         const struct unwind_frame *frames, size_t count);

/** Makes it the stack of `frames` under `base`, and returns that. */
stack_id stack_chain_intern(struct stack_chain *chain, struct callees *callees, stack_id base,
                            const struct unwind_frame *frames, size_t count);

void stack_chain_copy_rows(struct stack_chain *chain, struct copier *copier);

/** The stack of the `count` outermost links. */
static inline stack_id stack_chain_prefix(const struct stack_chain *chain, size_t count)
{
    return count ? chain->links.items[count - 1].stack : chain->base;
}

/** `stack` with `frames` under it, whose leaf comes first. */
static inline stack_id extend_stack(struct profile *profile, stack_id stack, const frame_id *frames,
                                    size_t count)
{
    while (count)
        stack = stack_with(profile, stack, frames[--count]);
    return stack;
}

static inline void stack_chain_deinit(struct stack_chain *chain)
{
    vector_deinit(&chain->links);
}
