// Puts Python's frames into a walk, each below the native frame of the call of the evaluation loop
// that runs it, and marks the interpreter's own frames there as machinery.
#pragma once

#include "runtime/python/binary.h"
#include "runtime/python/codes.h"
#include "runtime/runtime.h"

/** For all processes. A zeroed one is ready. */
struct splicer {
    /** By frame id. */
    VECTOR(struct native_frame) natives;
    /** The frames that are machinery, by module and address. */
    struct id_index twins;
    VECTOR(struct unwind_frame) spliced;
};

void splicer_deinit(struct splicer *splicer);
/** Keeps the frames that have been copied already. */
void splicer_copy_rows(struct splicer *splicer, const struct copier *copier);

/** One walk, which began at `sp`. */
struct splice {
    struct splicer *splicer;
    struct runtime_host *host;
    const struct runtime_mapping *mapping;
    const struct python_binary *binary;
    struct unwind_stack *stack;
    uint64_t sp;
};

size_t splice_count_loops(const struct splice *splice);
/**
 * Returns false, and leaves the walk alone, unless each of the frames has its place in it. If they
 * surely `are_own`, they may all lie past its end.
 */
bool splice_frames(const struct splice *splice, struct anchored_frames *found, bool are_own);
