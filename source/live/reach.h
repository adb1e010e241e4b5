// What a live source adds to the kernel's copy of a stack, and what it leaves out. The recorder
// learns that from its walks, and tells it here. The source's threads read it at each sample.
#pragma once

#include "source/system/procfs.h"

#define REACH_WINDOWS 8
/** Of a stack, past its copy; and of one window. */
#define REACH_MAX_STACK_BYTES (8 * MIB)
#define REACH_MAX_WINDOW_BYTES (1 * MIB)

/** Where a thread's stack ends, for as long as the eight bytes at `mark_avma` are `mark`. */
struct stack_base {
    /** 0 if it isn't known. */
    uint64_t end_avma;
    uint64_t mark_avma;
    uint64_t mark;
};

/** What the walks of one thread need. A zeroed one is that of a thread that has had none. */
struct wish {
    /** Copies are trimmed there: the environment, thread-local storage or a mapping follows. */
    struct stack_base base;
    /** Its copies have been enough, even those that the kernel cut. */
    bool is_content;
    /** How far up its own stack they have gone beyond a copy; else 0. */
    uint64_t top_avma;
    bool top_is_root;
    /** Where else they have gone, as on another stack. */
    struct address_range windows[REACH_WINDOWS];
};

/** One read of a thread that stands still. */
struct reading {
    const struct sample_event *sample;
    pid_t tid;
    uint64_t sp;
    /** The gatherer's own, for this thread. It starts as zeros. */
    uint64_t memo[4];
    /** The gatherer's results: where the stack at `sp` ends, and other memory. Each may be 0. */
    uint64_t top_avma;
    struct address_range windows[2];
};

/**
 * Follows a runtime's own pointers to what a walk will need. It runs on a thread of the source.
 * Returns false for a thread that is not the runtime's.
 */
typedef bool gatherer(struct reading *reading);

struct stack_reach;

struct stack_reach *reach_create(void);
void reach_destroy(struct stack_reach *reach);

// For the recorder.

void reach_tell(struct stack_reach *reach, uint32_t tid, const struct wish *wish);
void reach_forget(struct stack_reach *reach, uint32_t tid);
/** NULL takes it back. */
void reach_tell_gatherer(struct stack_reach *reach, uint32_t pid, gatherer *gather);

// For the source.

enum need {
    NEED_NONE,
    NEED_SOON, // the stack is deep, and a later one may pass the copy
    NEED_READ,
};

/** All that is known for one sample. */
struct errand {
    struct wish wish;
    gatherer *gather;
    struct reading reading;
    /** Its need rests on earlier walks. Else the stack may just run into another mapping. */
    bool is_known_need;
    /** The recorder should see the sample soon, as the wish may not fit it. */
    bool is_surprising;
    /** How much of the stack is known to lie past the copy. */
    size_t rest_bytes;
};

/** Trims the sample's copy, which had `copy_bytes` of room, and tells what more it needs. */
enum need reach_assess(struct stack_reach *reach, struct thread_id thread,
                       struct sample_event *sample, size_t copy_bytes, struct errand *ret);

/**
 * Reads into `buffer`, and points the sample's `stack_rest` and `pieces` there. Returns false if
 * there was nothing to read. The caller has to prove that the thread has not run since the sample.
 */
bool reach_read(struct stack_reach *reach, struct errand *errand, struct sample_event *sample,
                struct byte_vector *buffer);
