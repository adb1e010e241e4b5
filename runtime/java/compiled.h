// Where a compiled method is between two calls. HotSpot describes its frame, and what is inlined,
// only at calls and safepoints. So the code is followed from the address to the next of those.
#pragma once

#include "runtime/java/blobs.h"
#include "unwind/arch.h"

struct compiled_place {
    struct frame_layout layout;
    bool is_guess;
    /** It is in one of the small stubs behind the method, such as that for a call of the
     * interpreter. */
    bool is_in_stub;
    /** For blob_scope(); 0 for the method itself. */
    uint32_t scope;
};

struct compiled_place compiled_place_at(const struct arch *arch, struct code_space *space,
                                        const struct blob *blob, uint64_t avma);

/**
 * An adapter keeps its caller's stack pointer in a register. Returns whether it has yet to set
 * that, and then how far the caller's is from its own.
 */
bool adapter_is_starting(const struct arch *arch, struct code_space *space, const struct blob *blob,
                         uint64_t avma, int32_t *distance_ret);

/** For C1's stub that passes an exception to the caller: it pops its return address, and jumps. */
bool layout_from_rethrow(const struct arch *arch, struct code_space *space, uint64_t avma,
                         struct frame_layout *ret);

/** A frame of `size` bytes that ends in its record. */
struct frame_layout whole_frame(uint32_t size);
/** The layout right after a call. */
struct frame_layout no_frame(const struct arch *arch);
