// Registers and stack bytes in, frames out.
#pragma once

#include "base/cleanup.h"
#include "unwind/walk.h"

/** Holds the cache of steps, which any number of code spaces can share. */
struct unwinder;

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_GUARD(unwinder)

void unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
                   struct unwind_stack *stack);

/** A reader borrows the steps that `owner` has cached. `owner` must rest while it has readers. */
struct unwinder *unwinder_create_reader(const struct unwinder *owner);
/**
 * Walks as far as cached steps lead. Of the space it only calls `identify`, so many readers can do
 * this at once. The lead's frames are in `stack`.
 */
struct unwind_lead unwinder_lead(struct unwinder *reader, const struct unwind_input *input,
                                 struct unwind_stack *stack);

/**
 * Takes a chain that the kernel walked by frame pointers: eight bytes an address, the leaf first.
 * Where CFI shows that a function keeps no frame pointer, its caller is missing from the chain, and
 * the frame counts as guessed. The input's memory is not used, nor any register but the link.
 */
void unwinder_follow_chain(struct unwinder *unwinder, const struct unwind_input *input,
                           struct span chain, struct unwind_stack *stack);
