// The single calls of a trace: how a thread's steps are stored, and how to read them back.
#pragma once

#include "base/cursor.h"
#include "profile/renames.h"

/** The values are stored. Each step comes with the nanoseconds since the one before. */
enum step_code {
    STEP_LEAVE,
    STEP_LEAVE_REPAIRED, // the exit itself never came
    STEP_GAP,            // the time before it belongs to no call
    STEP_NOTHING,
    /** Plus 2 for each id between the caller's stack and this one; plus 1 if it is inherited. */
    STEP_ENTER,
};

/** Of each part of a block, once it is decompressed. */
#define CALL_BLOCK_MAX_SIZE MIB

struct single_call {
    /** The row with the name that its thread had at its start. */
    thread_id thread;
    stack_id stack;
    /** How many calls are around it. */
    uint32_t depth;
    /** It goes on after a fork or a switch of fibers, and counts as a call only where it began. */
    bool is_inherited;
    uint64_t start;

    // Once it has ended.
    /** Its exit never came, as after longjmp() or a crash. */
    bool is_repaired;
    uint64_t end;
    /** From start to end, but without pauses and waits for the recorder. */
    uint64_t duration;
    uint64_t self;
};

struct call_step {
    /** The time from `since` to `time` was spent in this stack's own code; STACK_ROOT for none. */
    stack_id running;
    uint64_t since;
    uint64_t time;
    /** The row with the name that the thread had meanwhile. */
    thread_id thread;
    /** The call that began, or that ended; else NULL. Valid until the next step. */
    const struct single_call *entered;
    const struct single_call *left;
};

/** Decompresses one thread's blocks, each when it is reached. */
struct step_reader {
    const struct profile *profile;
    thread_id thread;
    const struct tenures *tenures;
    /** The outermost first. */
    VECTOR(struct single_call) open;

    // Private.
    struct u32_vector blocks;
    size_t next_block;
    struct byte_vector unpacked;
    struct cursor codes;
    struct cursor times;
    uint64_t time;
};

/** One for each thread, by id. */
struct step_readers {
    VECTOR_FIELDS(struct step_reader);
    struct renames renames;
};

/** Borrows `profile`. */
void step_readers_init(struct step_readers *readers, const struct profile *profile);
void step_readers_deinit(struct step_readers *readers);

/** Returns false at the end. Where the steps break off, the open calls end there, repaired. */
bool step_reader_next(struct step_reader *reader, struct call_step *ret);
/** Ends it early, and frees its memory. */
void step_reader_close(struct step_reader *reader);
