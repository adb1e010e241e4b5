// The stack as the unwinder sees it.
#pragma once

#include "base/cursor.h"

struct stack_memory {
    /** The kernel's copy, and its address. */
    struct span bytes;
    uint64_t avma;
    /** Reads what the copy lacks; may be NULL. */
    bool (*fetch)(void *context, uint64_t avma, size_t size, uint64_t *ret);
    void *context;
    /** If the copy is known to end with the thread's first frame: that end. Else 0. */
    uint64_t base_avma;
};

/** Reads an integer of 1 to 8 bytes. */
ALWAYS_INLINE bool stack_read(const struct stack_memory *memory, uint64_t avma, size_t size,
                              uint64_t *ret)
{
    uint64_t offset = avma - memory->avma;
    if (LIKELY(offset < memory->bytes.size && memory->bytes.size - offset >= sizeof *ret)) {
        uint64_t word; // a whole word is one load
        memcpy(&word, memory->bytes.data + offset, sizeof word);
        *ret = word & UINT64_MAX >> (64 - 8 * size);
        return true;
    }
    struct cursor last_bytes = cursor_at(memory->bytes, offset);
    uint64_t value = cursor_uint(&last_bytes, size);
    if (last_bytes.failed && !(memory->fetch && memory->fetch(memory->context, avma, size, &value)))
        return false;
    *ret = value;
    return true;
}

/** For a search word by word up the stack, which has nothing to find beyond the base. */
static inline bool stack_scan(const struct stack_memory *memory, uint64_t avma, size_t size,
                              uint64_t *ret)
{
    return memory->base_avma - avma >= size && stack_read(memory, avma, size, ret);
}
