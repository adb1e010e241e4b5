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

/**
 * Call it before a stack is told. If sps would learn of this process's code too late to read that
 * stack, this waits until it has: once, and again after writer_note_new_code().
 */
void writer_introduce(void);
void writer_note_new_code(void);

/** How much above `sp` is sure to be the calling thread's stack; 0 if that isn't known. */
size_t known_stack_bytes(uintptr_t sp);

bool has_interpreter(void);
/** A sanitizer would take the copy of a stack for an overflow, and has a heap of its own. */
bool is_sanitized(void);
