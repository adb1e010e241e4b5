// Finds the names for a stored recording's kernel addresses.
#pragma once

#include "base/build_id.h"
#include "base/kernel_list.h"

/** perf tells where the kernel is by a mapping with this path, and then a symbol's name. */
#define KERNEL_PATH "[kernel.kallsyms]"

/** `build_id` may be NULL. The caller frees the path, which is NULL where no list fits. */
struct kernel_list find_kernel_list(const char *symbol, uint64_t symbol_avma,
                                    const struct build_id *build_id);
