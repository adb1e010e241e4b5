// How often each instruction of a function ran, as far as samples of time can tell.
//
// A compiler wants counts, and takes a line with no samples for one that never ran. But all
// instructions of a basic block run equally often, so they share the block's samples.
#pragma once

#include "pgo/binary.h"
#include "unwind/jumps.h"

struct instruction {
    uint64_t svma;
    struct transfer transfer;
    bool starts_block;
    /** The samples of its block, for each of its instructions. */
    double heat;
};

struct instructions {
    VECTOR_FIELDS(struct instruction);
};

/** Replaces the content of `ret`. It ends early at bytes that are no instruction. */
void blocks_estimate(const struct binary *binary, struct address_range function,
                     struct instructions *ret);
