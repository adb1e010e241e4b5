// All that is known of one JVM's code, by address: what it is, its frame in the profile, and the
// way to its caller.
#pragma once

#include "runtime/java/blobs.h"
#include "runtime/java/frames.h"
#include "runtime/java/interpreter.h"
#include "runtime/java/methods.h"
#include "unwind/walk.h"

enum site_kind {
    SITE_UNKNOWN,
    SITE_INTERPRETER,
    SITE_METHOD,
    SITE_DEOPTIMISED, // it stands for the return address at `true_return_offset` in the frame
    SITE_CALL_STUB,   // where Java returns to the JVM
    SITE_STUB,
    SITE_ADAPTER,
    SITE_DEOPTIMISER,
};

struct java_site {
    enum site_kind kind;
    frame_id frame;
    struct frame_layout layout;
    bool has_layout;
    /** The layout is. */
    bool is_guess;
    /** A callee may return here. */
    bool follows_call;
    /** From the stack pointer. */
    uint32_t true_return_offset;
    /** In `interpreter`. */
    uint32_t codelet;
};

struct java_code {
    struct vm vm;
    /** Both are set for each sample. */
    struct profile *profile;
    struct java_frames *frames;
    struct address_range avmas;
    struct interpreter interpreter;
    struct methods methods;

    // Private.
    struct blobs blobs;
    struct map sites;
    uint32_t generation;
};

/** For a zeroed one whose `vm` has a layout. Returns false if the JVM has no code cache. */
bool java_code_init(struct java_code *code);
void java_code_deinit(struct java_code *code);

/** Call before each walk. */
void java_code_enter(struct java_code *code, struct profile *profile, struct java_frames *frames);

struct java_site java_code_find(struct java_code *code, const struct unwind_input *input,
                                struct code_address address);
/** The frame of an interpreted method. `bytecode` is an avma, and may be 0. */
frame_id java_code_interpreted(struct java_code *code, struct method *method, uint64_t bytecode);
frame_id java_code_unknown(struct java_code *code);
