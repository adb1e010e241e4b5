// The source of `--heap`: the hooks that it preloads, and the memory that they write to.
#pragma once

#include "source/source.h"

/**
 * Changes this process's environment, so that the next child has its heap sampled. `interval` is
 * the mean number of bytes between samples; 0 leaves that to sps. Before the child runs, lend the
 * source the `reach` of the first.
 */
MUST_CHECK struct error *heap_source_open(uint64_t interval, struct source **ret);

/** The most that the hooks add to a process's resident shared memory. */
extern const size_t heap_source_shared_bytes;
