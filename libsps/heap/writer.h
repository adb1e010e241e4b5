// A process's end of the memory that it shares with sps. Nothing here changes errno.
#pragma once

#include "libsps/heap/memory.h"

/** NULL if there is no sps to tell, or no longer. The first call maps it. */
struct heap_memory *writer_memory(void);
/** It has failed for good, and not just because the environment is not set up yet. */
bool writer_is_off(void);

/** Sends an entry that needs no stack. If it has no time, it gets one. */
void writer_tell(struct heap_entry entry);
/** Likewise with the calling thread's stack. Returns false if it was lost. */
bool writer_tell_with_stack(struct heap_entry entry);

/** A sanitizer would take the copy of a stack for an overflow, and has a heap of its own. */
bool is_sanitized(void);
