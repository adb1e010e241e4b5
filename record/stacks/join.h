// Guesses the callers of a cut stack in a stored recording, which has no process to read.
//
// They come from the thread's last whole stack, if that has the outermost frame of the cut one at
// the same address, and that frame's callee has saved the same registers: its fingerprint. Two
// callers can lead to the very same frames, so the result counts as guessed.
#pragma once

#include "record/stacks/stack_chain.h"

/** Call it once `last` is the whole walk of `input`. */
void join_take_fingerprints(struct stack_chain *last, const struct unwind_input *input);
/** Returns whether `last` now has the frames of the cut `stack`, under its own callers. */
bool join_to_last(struct stack_chain *last, struct callees *callees,
                  const struct unwind_input *input, const struct unwind_stack *stack);
