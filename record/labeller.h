// Gives the frames of a walk the labels that the program has entered in them.
//
// A frame with labels is a frame of its own in the profile, whose places have the labels among the
// inlined calls. So joining, views and exports need not know of them.
#pragma once

#include "base/map.h"
#include "record/label_scan.h"
#include "record/mappings/process.h"

#define NO_LABEL_NAME "[no label]"

/** A zeroed one is ready. */
struct labeller {
    /** struct labelled_frame, by a hash of the plain frame and its labels. */
    struct map frames;
    /** struct label_site, by a hash of its module and address. */
    struct map sites;

    // Of the walk in hand.
    VECTOR(const struct mapping *) mappings;
    struct label_records records;
};

void labeller_destroy(struct labeller *labeller);

/** Whether it takes a walk to tell that the sample has no labels. */
bool labeller_may_find(struct labeller *labeller, const struct process *process,
                       const struct unwind_input *input, bool stack_is_cut);

/**
 * A function with labels needs the frame pointer, which a blocked thread doesn't show. Where the
 * walk had to guess at such a function, its record tells what that register holds.
 */
bool labeller_recover_fp(struct labeller *labeller, struct process *process,
                         const struct unwind_input *input, const struct unwind_stack *stack,
                         uint64_t *ret);

/** Replaces the tags of frames with labels. With STACKS_LABELS, it hides all that is no label. */
void labeller_apply(struct labeller *labeller, struct process *process,
                    const struct unwind_input *input, struct unwind_stack *stack);

/** Keeps the frames that have been copied already. */
void labeller_copy_rows(struct labeller *labeller, struct copier *copier);
