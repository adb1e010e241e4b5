// Completes stacks that are deeper than the kernel's copy.
//
// The outermost frame that a cut walk reaches is its anchor. The callers of that frame can come
// from two places:
//
// - The thread's last whole stack, if it has the same frame at the same address, and the registers
//   that the frame's callee saved are the same too. That is the frame's fingerprint.
// - Reads of the live stack. One counts only if the samples before and after it have the frame,
//   and it vouches for only a few samples: callers that come and go are then soon found out.
//
// A sample is held for a while before it is joined, and stays truncated if by then its anchor has
// been seen under different callers that could not be told apart.
#pragma once

#include "record/stacks/anchors.h"
#include "record/stacks/walker.h"

/** One for each thread. A zeroed one is ready. */
struct join_history {
    /** The last stack that reached the root. */
    struct stack_chain last;
    /** The thread has come near the end of the copy, so its frames get fingerprints. */
    bool runs_deep;

    /** The stack as it was read at `read_time`, from the anchor out; 0 once that is settled. */
    struct stack_chain read;
    uint64_t read_time;
    /** The frame below its last link, which that link's fingerprint is taken from. */
    struct unwind_frame read_callee;
    /** How many of its links the last sample before that time shares. */
    size_t read_shared;
};

void join_history_deinit(struct join_history *history);

struct held_sample {
    struct profile_sample sample;
    /** The anchor's position in the table. */
    uint32_t anchor;
    /** By the thread's last stack, or NO_STACK. */
    stack_id continued;
    /** Its frames, from the leaf out to the anchor, are this many in `held_frames`. */
    uint32_t frame_count;
};

/** Start with a zeroed one, and set the first three fields. */
struct joiner {
    struct profile *profile;
    const struct source *source;
    struct walker *walker;

    struct anchors anchors;
    VECTOR(struct held_sample) held;
    VECTOR(frame_id) held_frames;
    /** The earliest time for the next read of a live stack, and when hurrying can stop. */
    uint64_t next_read;
    uint64_t hurry_until;
    /** The time of the last sample that was cut. */
    uint64_t last_cut;
    // Of the read in progress.
    pid_t read_tid;
    uint32_t read_generation;
    struct remote_cache *pages;
    struct unwind_stack read_stack;
};

void joiner_deinit(struct joiner *joiner);

/** A sample whose walk is done. */
struct walked_sample {
    /** All but its stack and kind. */
    struct profile_sample sample;
    /** When it was taken, on the source's clock. */
    uint64_t time;
    struct process *process;
    struct join_history *history;
    const struct unwind_input *input;
    const struct unwind_stack *stack;
    /** What goes under the user's frames, the leaf first. */
    const struct u32_vector *kernel_frames;
};

/** For a walk that reached the root: adds the sample to the profile, and learns from it. */
void joiner_add_whole(struct joiner *joiner, const struct walked_sample *walked);
/** For a walk that was cut. Returns false if it has no anchor; else the sample is added later. */
bool joiner_add_cut(struct joiner *joiner, const struct walked_sample *walked);

/** Adds the samples that have been held long enough by the profile's time `now`. */
void joiner_release(struct joiner *joiner, uint64_t now);
void joiner_release_all(struct joiner *joiner);
/** Adds the samples from before the profile's `time` at once; unless `pid` is 0, only its own. */
void joiner_release_before(struct joiner *joiner, uint64_t time, uint32_t pid);
/** Whether it holds a sample from before the profile's `time`. */
bool joiner_holds_before(const struct joiner *joiner, uint64_t time);
/** Call it after each thread's history has been copied. */
void joiner_copy_rows(struct joiner *joiner, struct copier *copier);

/** Lets `memory` go on past its copy, into the live stack as it is from now on. */
void joiner_go_live(struct joiner *joiner, const struct process *process,
                    struct stack_memory *memory);
