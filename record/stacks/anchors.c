#include "record/stacks/anchors.h"

#include "base/hash.h"

void anchors_deinit(struct anchors *anchors)
{
    id_index_deinit(&anchors->index);
    vector_deinit(anchors);
}

static uint64_t hash_anchor(uint64_t cfa, thread_id thread, uint32_t function)
{
    return hash_combine(cfa, (uint64_t)thread << 32 | function);
}

void anchors_copy_rows(struct anchors *anchors, struct copier *copier)
{
    id_index_deinit(&anchors->index);
    vector_for_each (anchor, anchors) {
        if (anchor->callers != NO_STACK && copier_has_stack(copier, anchor->callers)) {
            anchor->callers = copy_stack(copier, anchor->callers);
        } else {
            anchor->callers = NO_STACK;
            anchor->reads = 0;
            anchor->joins = 0;
        }
        if (anchor->thread == NO_THREAD || !copier_has_thread(copier, anchor->thread)) {
            *anchor = (struct anchor){ .thread = NO_THREAD, .callers = NO_STACK };
            continue;
        }
        anchor->thread = copy_thread(copier, anchor->thread);
        id_index_add(&anchors->index, hash_anchor(anchor->cfa, anchor->thread, anchor->function),
                     (size_t)(anchor - anchors->items));
    }
}

struct anchor *anchors_get(struct anchors *anchors, thread_id thread,
                           const struct unwind_frame *frame)
{
    uint64_t hash = hash_anchor(frame->cfa, thread, frame->function);
    id_index_for_each_match (id, &anchors->index, hash) {
        struct anchor *known = &anchors->items[id];
        if (known->cfa == frame->cfa && known->thread == thread &&
            known->function == frame->function)
            return known;
    }
    id_index_add(&anchors->index, hash, anchors->count);
    vector_push(anchors, { frame->cfa, thread, frame->function, .callers = NO_STACK });
    return &vector_last(anchors);
}

void anchors_thin_out(struct anchors *anchors)
{
    SCOPED(anchors_deinit) struct anchors old = *anchors;
    *anchors = (struct anchors){ 0 };
    for (size_t i = old.count; i-- && anchors->count < MAX_ANCHORS / 2;) {
        const struct anchor *kept = &old.items[i];
        struct unwind_frame frame = { .cfa = kept->cfa, .function = kept->function };
        if (kept->trust != ANCHOR_UNIQUE)
            *anchors_get(anchors, kept->thread, &frame) = *kept;
    }
}

struct anchor *anchors_observe(struct anchors *anchors, thread_id thread,
                               const struct stack_chain *chain, size_t position)
{
    const struct stack_link *link = &chain->links.items[position];
    struct anchor *anchor = anchors_get(anchors, thread, &link->frame);
    stack_id callers = stack_chain_prefix(chain, position);
    if (anchor->callers != NO_STACK && anchor->callers != callers) {
        bool is_disguised = link->fingerprint && link->fingerprint == anchor->fingerprint;
        anchor->trust = MAX(anchor->trust, is_disguised ? ANCHOR_DISGUISED : ANCHOR_SHARED);
    }
    if (link->fingerprint || anchor->callers != callers)
        anchor->fingerprint = link->fingerprint;
    anchor->callers = callers;
    anchor->callers_are_guessed = link->frame.guessed;
    return anchor;
}
