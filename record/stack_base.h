// Tells the source where each thread's stack ends, so that it copies no more than walks read.
#pragma once

#include "perf/source.h"
#include "unwind/unwinder.h"

/** `stack` is the walk of `input`, which is from the sample `event`. */
void stack_base_tell(struct source *source, const struct event *event,
                     const struct unwind_input *input, const struct unwind_stack *stack);
