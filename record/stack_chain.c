#include "record/stack_chain.h"

void stack_chain_replace(struct stack_chain *chain, struct profile *profile, size_t kept,
                         const struct unwind_frame *frames, size_t count)
{
    size_t reusable = chain->links.count;
    chain->links.count = kept;
    vector_reserve(&chain->links, count);
    stack_id stack = stack_chain_prefix(chain, kept);
    bool guessed = kept && chain->links.items[kept - 1].frame.guessed;
    for (const struct unwind_frame *frame = frames + count; frame-- > frames;) {
        struct stack_link *link = &chain->links.items[chain->links.count];
        if (chain->links.count++ < reusable && link->frame.tag == frame->tag) {
            stack = link->stack;
        } else {
            reusable = 0;
            stack = profile_intern_stack(profile, stack, frame->tag);
        }
        guessed |= frame->guessed;
        *link = (struct stack_link){ *frame, stack, 0 };
        link->frame.guessed = guessed;
    }
}

stack_id stack_chain_intern(struct stack_chain *chain, struct profile *profile, stack_id base,
                            const struct unwind_frame *frames, size_t count)
{
    if (chain->base != base)
        chain->links.count = 0;
    chain->base = base;
    if (count)
        stack_chain_replace(chain, profile, 0, frames, count);
    return stack_chain_prefix(chain, count);
}
