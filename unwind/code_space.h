// What the unwinder asks of a process: its code, and the CFI for it.
#pragma once

#include "base/cursor.h"
#include "lul/table.h"

struct code_site {
    /** If LUL_FOUND, `row` is set. */
    enum lul_status cfi;
    struct lul_row row;
    uint64_t load_bias;
    /** Where the module starts to run as a program, or 0. */
    uint64_t entry_avma;
    /** The code is in no file, and may be rewritten. */
    bool is_jit;
    /** NULL for code that keeps to the ways of C. See step.h. */
    const struct dialect *dialect;
};

/** Code that is the same, and has the same tags, in every space that has it. */
struct shared_code {
    struct address_range avmas;
    /** Of its first byte; the others count on from there. Identities are from 1 to 2^63 - 1. */
    uint64_t identity;
};

struct code_space;

struct code_space_ops {
    /** Returns false where nothing executable is mapped. */
    bool (*find)(struct code_space *space, uint64_t avma, struct code_site *ret);
    /** Some of the code from `avma` on: 15 bytes at least, if it has them. Valid until the next. */
    struct span (*code_at)(struct code_space *space, uint64_t avma);
    /**
     * The caller's own number for a frame. `start_avma` is its function's start, or `avma`. Both
     * are 0 for a frame of which nothing is known.
     */
    uint32_t (*tag)(struct code_space *space, uint64_t avma, uint64_t start_avma);
    /** Optional. The shared code at `avma`, or none. Work done for one space serves the others. */
    struct shared_code (*identify)(struct code_space *space, uint64_t avma);
};

/**
 * The unwinder caches the answers under a generation: a number other than 0 and UINT32_MAX that no
 * other space uses. The owner takes a new one whenever an answer that it gave may no longer hold.
 */
struct code_space {
    const struct code_space_ops *ops;
    uint32_t generation;
    /** For sites with `is_jit`. */
    uint32_t jit_generation;
    /** No code has been mapped above this. Higher bits of a return address are its signature. */
    uint64_t last_avma;
};
