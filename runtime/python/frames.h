// Finds the interpreter's state for a thread, and follows its frames.
#pragma once

#include "runtime/python/binary.h"
#include "runtime/python/findings.h"
#include "runtime/python/peek.h"
#include "source/event.h"

/** A frame whose code is yet to be read. */
struct raw_frame {
    uint64_t avma;
    uint64_t anchor;
    uint64_t code_avma;
    /** A pointer from 3.11 on, and an offset in bytes before. */
    uint64_t instruction;
    /** Without a GIL, threads have their own copies of bytecode. 0 is that in the code object. */
    uint32_t bytecode_copy;
};

struct raw_frames {
    VECTOR_FIELDS(struct raw_frame);
};

/** What speeds up the next walk of a thread. A zeroed one is ready. */
struct walk_memo {
    uint64_t interpreter;
    /** Its PyThreadState, and the pthread that that is for; 0 if it takes a search. */
    uint64_t state;
    uint64_t pthread;
    /** Most of what the last walk has read will be needed again. */
    struct address_range plan[64];
    size_t plan_count;
};

/** Whether the call of the loop that runs `leaf` is on the sampled stack. */
bool python_walk_is_on_stack(const struct peek *peek, uint64_t state, const struct raw_frame *leaf);

/** Appends the frames of the peek's thread, the leaf first. Unsound ones fail the peek. */
void python_walk(struct peek *peek, const struct python *python, const struct sample_event *sample,
                 struct walk_memo *memo, struct raw_frames *ret);
