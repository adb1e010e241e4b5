// A function that ends by jumping to another leaves no frame. Its caller's call and its own code
// can prove that it ran all the same.
#pragma once

#include "unwind/jumps.h"
#include "unwind/module_cfi.h"

#define MOST_TAIL_CALLS 4

/** A function on the way from a call to the frame below it. */
struct route_step {
    /** The caller's module, or the callee's. */
    struct module_cfi *module;
    uint64_t start_svma;
    /** The last byte of the jump by which it was left; 0 if several would do. */
    uint64_t jump_svma;
    /** The symbol by which it was reached, if that was through the dynamic linker. Its module's. */
    const char *import;
    /** It shares its code with other functions. */
    bool is_folded;
};

struct route {
    /** The tail calls, the outermost first, and then the callee. */
    struct route_step steps[MOST_TAIL_CALLS + 1];
    /** 0 where the call is not seen to lead to the callee. */
    size_t count;
};

/**
 * The way from a call in `caller` to the function in `callee` that has `svma`. Both modules must
 * have their files. `start_svma` is as in a frame.
 */
struct route find_route(struct module_cfi *caller, struct destination called,
                        struct module_cfi *callee, uint64_t svma, uint64_t start_svma);
