// Where a compiled method is between two calls. HotSpot describes its frame, and what is inlined,
// only at calls and safepoints. So the code is followed from the address to the next of those.
#pragma once

#include "runtime/java/blobs.h"
#include "unwind/arch.h"

struct compiled_place {
    struct frame_layout layout;
    bool is_guess;
    /** For blob_scope(); 0 for the method itself. */
    uint32_t scope;
};

struct compiled_place compiled_place_at(const struct arch *arch, struct code_space *space,
                                        const struct blob *blob, uint64_t avma);

/** A frame of `size` bytes that ends in its record. */
struct frame_layout whole_frame(uint32_t size);
/** The layout right after a call. */
struct frame_layout no_frame(const struct arch *arch);
