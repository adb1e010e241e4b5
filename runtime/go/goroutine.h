// Finds the stack of the goroutine that a thread has left, to run C or a part of Go's runtime.
#pragma once

#include "module/elf_file.h"
#include "source/live/reach.h"

void brief_on_goroutines(const struct elf_file *file, uint64_t load_bias, struct briefing *ret);
