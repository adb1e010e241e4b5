// Walks the frames of a JVM's generated code.
#pragma once

#include "runtime/java/code.h"
#include "unwind/step.h"

/** As `walk` in struct dialect. */
enum step_result java_walk(struct java_code *code, const struct unwind_input *input,
                           struct frame_state *state, struct unwind_stack *stack);
