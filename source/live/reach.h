// What a live source adds to the kernel's copy of a stack, and what it leaves out. The recorder
// learns that from its walks, and tells it here. The source's threads read it at each sample.
#pragma once

#include "source/system/snapshot.h"

#define REACH_WINDOWS 8
#define REACH_WATCHED 4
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
    /** Those of the briefing. */
    const void *facts;
    /** The gatherer's own, for this thread. It starts as zeros. */
    uint64_t *memo;
    /** The gatherer's results: where the stack at `sp` ends, and other memory. Each may be 0. */
    uint64_t top_avma;
    struct address_range windows[2];
    /** What it appends here, in a form of its own, comes to its runtime as sample_findings(). */
    struct byte_vector *findings;
};

/**
 * Follows a runtime's own pointers to what a walk will need. It runs on a thread of the source.
 * Returns whether `top_avma` and `windows` are all that, in place of the thread's wish.
 */
typedef bool gatherer(struct reading *reading);

/** How to read the threads of one process. Each reading has a copy, so it must hold no pointer. */
struct briefing {
    gatherer *gather;
    size_t memo_size;
    /** The gatherer's own, such as addresses and layouts. */
    uint64_t facts[32];
};

/** Findings travel as a piece, at an address that no process has. */
#define FINDINGS_AVMA (UINT64_C(1) << 63)

/** Empty unless a gatherer has read the thread, provably as it was at the sample. */
static inline struct span sample_findings(const struct sample_event *sample)
{
    for (struct cursor pieces = cursor_over(sample->pieces); cursor_left(&pieces);) {
        uint64_t avma = cursor_u64(&pieces);
        struct span bytes = cursor_span(&pieces, cursor_u64(&pieces));
        if (avma == FINDINGS_AVMA)
            return bytes;
    }
    return (struct span){ 0 };
}

/** Memory that each sample of a process gets a piece of, such as a lock. */
struct watched_memory {
    uint32_t pid;
    struct address_range avmas;
};

struct stack_reach;

struct stack_reach *reach_create(void);
void reach_destroy(struct stack_reach *reach);

// For the recorder.

void reach_tell(struct stack_reach *reach, uint32_t tid, const struct wish *wish);
void reach_forget(struct stack_reach *reach, uint32_t tid);
/** NULL takes it back. */
void reach_brief(struct stack_reach *reach, uint32_t pid, const struct briefing *briefing);
/** In place of all that was watched before. A zeroed one is none. */
void reach_tell_watched(struct stack_reach *reach,
                        const struct watched_memory watched[REACH_WATCHED]);

// For the source.

enum need {
    NEED_NONE,
    NEED_SOON, // the stack is deep, and a later one may pass the copy
    NEED_READ,
};

/** All that is known for one sample. */
struct errand {
    struct wish wish;
    bool has_wish;
    /** Its `gather` is NULL for most processes. */
    struct briefing briefing;
    struct reading reading;
    struct address_range watched[REACH_WATCHED];
    size_t watched_count;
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

/** Likewise, but only the findings, for a sample that has its whole stack. */
bool reach_read_findings(struct stack_reach *reach, struct thread_id thread,
                         struct sample_event *sample, struct byte_vector *buffer);

/** Has snapshots come with findings. A zeroed one is ready, and reads none. */
struct snapshot_finder {
    struct stack_reach *reach;
    struct byte_vector buffer;
};

/** `reach` may be NULL. The finder must not move. */
void snapshot_finder_init(struct snapshot_finder *finder, struct stack_reach *reach,
                          struct snapshot *snapshot);
void snapshot_finder_deinit(struct snapshot_finder *finder);
