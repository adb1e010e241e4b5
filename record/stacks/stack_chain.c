#include "record/stacks/stack_chain.h"

void stack_chain_replace(struct stack_chain *chain, struct callees *callees, size_t kept,
                         const struct unwind_frame *frames, size_t count)
{
    size_t reusable = chain->links.count;
    chain->links.count = kept;
    vector_reserve(&chain->links, count);
    stack_id stack = stack_chain_prefix(chain, kept);
    bool guessed = kept && chain->links.items[kept - 1].frame.guessed;
    frame_id caller = kept ? chain->links.items[kept - 1].frame.tag : FRAME_HIDDEN;
    for (const struct unwind_frame *frame = frames + count; frame-- > frames;) {
        struct stack_link *link = &chain->links.items[chain->links.count];
        bool is_same = chain->links.count++ < reusable && link->frame.tag == frame->tag;
        if (!is_same) {
            reusable = 0;
            link->stack =
                frame->tag == FRAME_HIDDEN ? stack : callees_enter(callees, stack, caller, frame);
        }
        link->fingerprint = 0;
        stack = link->stack;
        caller = frame->tag;
        guessed |= frame->guessed;
        link->frame = *frame;
        link->frame.guessed = guessed;
    }
}

stack_id stack_chain_intern(struct stack_chain *chain, struct callees *callees, stack_id base,
                            const struct unwind_frame *frames, size_t count)
{
    if (chain->base != base)
        chain->links.count = 0;
    chain->base = base;
    if (count)
        stack_chain_replace(chain, callees, 0, frames, count);
    return stack_chain_prefix(chain, count);
}

void stack_chain_copy_rows(struct stack_chain *chain, struct copier *copier)
{
    chain->base = copy_stack(copier, chain->base);
    vector_for_each (link, &chain->links) {
        link->stack = copy_stack(copier, link->stack);
        link->frame.tag = copy_frame(copier, link->frame.tag);
    }
}
