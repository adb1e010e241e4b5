// The peer of the unwinder: libunwind on a copy of a stack, set up as perf does, and with its
// cache at the largest size.
#pragma once

#include "unwind/unwinder.h"

/** Returns the number of frames. `input->space` must be a struct mapped_code. */
size_t libunwind_walk(const struct unwind_input *input);
