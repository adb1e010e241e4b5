// Most of a deep stack is as it was at the last sample. A shadow has that, so that only the blocks
// that differ are sent. sps keeps a mirror of each shadow.
#pragma once

#include "libsps/heap/memory.h"

/** Takes the thread's shadow, and updates it from the stack at `sp`. NULL if it is of no use. */
struct heap_shadow *shadow_take(struct heap_memory *memory, uint32_t tid, uintptr_t sp,
                                size_t size);
void shadow_release(struct heap_shadow *shadow);

/** What shadow_send() writes for that stack. */
size_t shadow_bytes(const struct heap_shadow *shadow, size_t size);
void shadow_send(struct heap_shadow *shadow, uintptr_t sp, size_t size, uint8_t *ret);
