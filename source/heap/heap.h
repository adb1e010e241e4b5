// The source of `--heap`: the hooks that it preloads, and the memory that they write to.
#pragma once

#include "source/source.h"

/**
 * Changes this process's environment, so that the next child has its heap sampled. `interval` is
 * the mean number of bytes between samples; 0 leaves that to sps.
 */
MUST_CHECK struct error *heap_source_open(uint64_t interval, struct source **ret);

/** Call it with the session's first source, before the child runs. */
void heap_source_follow(struct source *source, const struct source *first);

/** The most that the hooks have added to a process's resident shared memory so far. */
uint64_t heap_source_shared_bytes(const struct source *source);
