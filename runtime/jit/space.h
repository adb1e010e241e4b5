// Which of a JIT's code was at an address, and when. A zeroed space is empty.
#pragma once

#include "base/map.h"
#include "runtime/code.h"

/** Nothing tells of code that was freed. At this size, the older half goes. */
#define JIT_SPACE_MAX_BYTES (256 * MIB)

struct jit_space {
    /** Of struct jit_cell, by address. */
    struct map cells;
    VECTOR(struct jit_cell *) cells_with_history;
    /** No time before this is asked about any more. */
    uint64_t horizon;
    /** At least what its code takes. */
    size_t bytes;
    /** Code had to go, to keep within JIT_SPACE_MAX_BYTES. */
    bool has_overflowed;
};

void jit_space_deinit(struct jit_space *space);

/** Puts `code` over what was there, and takes references of its own. */
void jit_space_place(struct jit_space *space, struct jit_code *code);
/** Nothing is at these addresses from `time` on. */
void jit_space_clear(struct jit_space *space, struct address_range avmas, uint64_t time);
const struct jit_code *jit_space_find(const struct jit_space *space, uint64_t avma, uint64_t time);
/** Drops what was replaced at or before `time`. */
void jit_space_forget(struct jit_space *space, uint64_t time);
