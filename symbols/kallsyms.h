// The names of the kernel's functions.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/kernel_list.h"

struct kallsyms;

/**
 * Reads the file only as far as lookups need, and only for addresses that the cache lacks. It adds
 * to the cache what it has read.
 */
struct kallsyms *kallsyms_create(const char *path);
/** For a list with an anchor. It has no use for the cache, nor for the symbols of modules. */
struct kallsyms *kallsyms_create_for_other_boot(const struct kernel_list *list);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_GUARD(kallsyms)

/** The function at `avma`, or NULL. The name lives until the next call. */
const char *kallsyms_lookup(struct kallsyms *kallsyms, uint64_t avma);
/** Why there are no names, once; else NULL. */
MUST_CHECK struct error *kallsyms_take_problem(struct kallsyms *kallsyms);
