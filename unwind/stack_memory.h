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
};

/** Reads an integer of 1 to 8 bytes. */
static inline bool stack_read(const struct stack_memory *memory, uint64_t avma, size_t size,
                              uint64_t *ret)
{
    uint64_t offset = avma - memory->avma;
    if (UNLIKELY(offset >= memory->bytes.size || size > memory->bytes.size - offset))
        return memory->fetch && memory->fetch(memory->context, avma, size, ret);
    *ret = 0;
    if (LIKELY(size == sizeof *ret)) // a constant size compiles to one load
        memcpy(ret, memory->bytes.data + offset, sizeof *ret);
    else
        memcpy(ret, memory->bytes.data + offset, size);
    return true;
}
