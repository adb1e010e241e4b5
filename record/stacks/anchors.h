// What has been seen further out than each frame of a deep stack. See join.h.
#pragma once

#include "record/stacks/stack_chain.h"

/** Past this many, the table is thinned out. */
#define MAX_ANCHORS 100000

#define NO_STACK UINT32_MAX

enum anchor_trust {
    ANCHOR_UNIQUE,    // always had the same callers
    ANCHOR_SHARED,    // had different ones, but then its fingerprint differed too
    ANCHOR_DISGUISED, // had different ones with the same fingerprint: nothing tells them apart
};

/** A function's frame at one place on one thread's stack. */
struct anchor {
    uint64_t cfa;
    thread_id thread;
    uint32_t function;
    /** As last seen. `callers` is NO_STACK until then. */
    stack_id callers;
    uint32_t fingerprint;
    bool callers_are_guessed;
    /** An enum anchor_trust. */
    uint8_t trust;
    /** How many reads of the live stack showed it, and how many samples were joined on their word.
     */
    uint16_t reads;
    uint32_t joins;
};

/** A zeroed one is empty. */
struct anchors {
    VECTOR_FIELDS(struct anchor);
    struct id_index index;
};

void anchors_deinit(struct anchors *anchors);

/** Keeps only the newest of those that are distrusted, since forgetting that could do harm. */
void anchors_thin_out(struct anchors *anchors);

/** Forgets the callers and threads that have not been copied. Each anchor keeps its position. */
void anchors_copy_rows(struct anchors *anchors, struct copier *copier);

/** Adds the anchor if it is new. Valid until the next call. */
struct anchor *anchors_get(struct anchors *anchors, thread_id thread,
                           const struct unwind_frame *frame);
/** Notes that the frame of link number `position` had the links before it as its callers. */
struct anchor *anchors_observe(struct anchors *anchors, thread_id thread,
                               const struct stack_chain *chain, size_t position);
