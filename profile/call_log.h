// Adds one thread's calls to a profile: each single one, and their sums by stack.
//
// Times are on the thread's own clock, which is the profile's without the gaps so far. Each step
// is made to take a nanosecond at least, so that calls nest strictly and none weighs nothing.
#pragma once

#include <zstd.h>

#include "base/hash.h"
#include "profile/call_steps.h"
#include "profile/file_ids.h"

/** What has happened in a stack since the last call_log_settle(). */
struct call_node {
    frame_id frame;
    stack_id stack;
    stack_id stored_stack;
    stack_id parent;
    /** The one that was entered last, which spares most lookups; or else the root. */
    struct call_node *last_callee;
    uint64_t self;
    struct call_stats stats;
};

struct logged_call {
    struct call_node *node;
    uint64_t start;
    /** In the file. It outlasts a compaction. */
    stack_id stored_stack;
    bool is_inherited;
};

/** All that a step changes in the log itself: little enough for a loop to keep in registers. */
struct log_tip {
    /** Of the last step. */
    uint64_t time;
    /** The ends of `open`, `codes` and `times`, whose counts lag behind. */
    struct logged_call *innermost;
    uint8_t *next_code;
    uint8_t *next_time;
};

/** What all logs of a profile share. */
struct call_encoder {
    ZSTD_CCtx *compressor;
    /** Steps go into the file as they are, so they name stacks by their ids there. */
    struct file_ids ids;
};

struct call_log {
    struct profile *profile;
    thread_id thread;
    struct log_tip tip;
    /** The first is the root. */
    VECTOR(struct call_node) nodes;

    // Private.
    struct call_encoder *encoder;
    struct id_index node_index;
    /** The first stands for the root, and never ends. */
    VECTOR(struct logged_call) open;
    struct byte_vector codes;
    struct byte_vector times;
};

struct call_encoder *call_encoder_create(void);
void call_encoder_destroy(struct call_encoder *encoder);

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   struct call_encoder *encoder);
void call_log_deinit(struct call_log *log);

void call_log_enter(struct call_log *log, frame_id frame, uint64_t time, bool is_inherited);
/** A call must be open. */
void call_log_leave(struct call_log *log, uint64_t time, bool is_repaired);
/** Gives the time until `time` to the innermost call. */
void call_log_advance(struct call_log *log, uint64_t time);
/** Puts a gap after the last step. */
void call_log_skip(struct call_log *log, uint64_t length);

/** Moves all that it holds into the profile's logs. Full blocks go there by themselves. */
void call_log_settle(struct call_log *log);
/** Call it after call_log_settle() and a compaction, once the encoder's ids have followed that. */
void call_log_forget_stacks(struct call_log *log);

// The rest is for a loop that works on a copy of the tip. It decides how fast a program can run.

/** Makes room at the tip. */
void call_log_reserve(struct call_log *log, size_t steps);

static inline uint64_t call_node_hash(stack_id parent, frame_id frame)
{
    return hash_u64((uint64_t)parent << 32 | frame);
}

/** Returns NULL if `caller` has not yet called `frame`. */
static inline struct call_node *call_log_find_callee(const struct call_log *log,
                                                     struct call_node *caller, frame_id frame)
{
    if (LIKELY(caller->last_callee->frame == frame))
        return caller->last_callee;
    struct call_node *nodes = log->nodes.items;
    id_index_for_each_match (id, &log->node_index, call_node_hash(caller->stack, frame))
        if (nodes[id].parent == caller->stack && nodes[id].frame == frame)
            return caller->last_callee = &nodes[id];
    return NULL;
}

static inline void log_tip_put_step(struct log_tip *tip, uint64_t code, uint64_t length)
{
    tip->next_code = write_uleb(tip->next_code, code);
    tip->next_time = write_uleb(tip->next_time, length);
}

/** Gives the innermost call the step that ends at `time`, and returns its length. */
static inline uint64_t log_tip_spend(struct log_tip *tip, int64_t time)
{
    int64_t length = time - (int64_t)tip->time;
    if (UNLIKELY(length < 1))
        length = 1;
    tip->time += (uint64_t)length;
    tip->innermost->node->self += (uint64_t)length;
    return (uint64_t)length;
}

ALWAYS_INLINE void log_tip_enter(struct log_tip *tip, struct call_node *callee, int64_t time,
                                 bool is_inherited)
{
    uint64_t length = log_tip_spend(tip, time);
    uint64_t distance = callee->stored_stack - tip->innermost->stored_stack - 1;
    callee->stats.calls += !is_inherited;
    *++tip->innermost =
        (struct logged_call){ callee, tip->time, callee->stored_stack, is_inherited };
    log_tip_put_step(tip, STEP_ENTER + 2 * distance + is_inherited, length);
}

ALWAYS_INLINE void log_tip_leave(struct log_tip *tip, int64_t time, bool is_repaired)
{
    uint64_t length = log_tip_spend(tip, time);
    const struct logged_call *call = tip->innermost--;
    struct call_stats *stats = &call->node->stats;
    uint64_t duration = UNLIKELY(call->is_inherited) ? 0 : tip->time - call->start;
    stats->duration += duration;
    stats->longest = MAX(stats->longest, duration);
    log_tip_put_step(tip, is_repaired ? STEP_LEAVE_REPAIRED : STEP_LEAVE, length);
}
