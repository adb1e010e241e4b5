// The CFI that a JIT gives for a piece of its code: an .eh_frame of a function or two.
#pragma once

#include "lul/table.h"

/** A zeroed one is ready. It holds what the last row points at. */
struct jit_cfi {
    struct lul_table *table;
};

static inline void jit_cfi_deinit(struct jit_cfi *cfi)
{
    lul_table_destroy(cfi->table);
}

/** Compiles it anew each time: the code may be gone by the next, and the unwinder caches steps. */
static inline enum lul_status jit_cfi_find(struct jit_cfi *cfi, struct span eh_frame,
                                           uint64_t eh_frame_avma, uint8_t address_size,
                                           uint64_t avma, struct lul_row *ret)
{
    lul_table_destroy(cfi->table);
    cfi->table = lul_table_create(
        &(struct lul_section){ eh_frame, eh_frame_avma, address_size, false }, NULL);
    return lul_table_find(cfi->table, avma, ret);
}
