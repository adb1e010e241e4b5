// Adds one thread's calls to a profile: each single one, and their sums by stack.
//
// Times are on the thread's own clock, which is the profile's without the gaps so far. Each step
// is made to take a nanosecond at least, so that calls nest strictly and none weighs nothing.
#pragma once

#include <zstd.h>

#include "profile/call_steps.h"

/** What has happened in a stack since the last call_log_settle(). */
struct call_node {
    frame_id frame;
    stack_id stack;
    stack_id stored_stack;
    uint32_t parent;
    /** The one that was entered last, which spares most lookups. */
    uint32_t last_child;
    uint64_t self;
    struct call_stats stats;
};

struct logged_call {
    uint32_t node;
    /** In the file. It outlasts profile_forget_stacks(). */
    stack_id stored_stack;
    uint64_t start;
    bool is_inherited;
};

struct call_log {
    struct profile *profile;
    thread_id thread;
    /** Of the last step. */
    uint64_t time;
    /** The first is the root. */
    VECTOR(struct call_node) nodes;

    // Private.
    ZSTD_CCtx *compressor;
    struct id_index node_index;
    /** The first stands for the root, and never ends. */
    VECTOR(struct logged_call) open;
    struct byte_vector codes;
    struct byte_vector times;
    /** Their ends; their counts lag behind. */
    uint8_t *next_code;
    uint8_t *next_time;
    /** These and `open` have room for this many more steps. */
    unsigned room;
};

/** What logs share. Free it with ZSTD_freeCCtx(). */
ZSTD_CCtx *call_compressor_create(void);

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   ZSTD_CCtx *compressor);
void call_log_deinit(struct call_log *log);

/** Gives the time until `time` to the innermost call. */
void call_log_advance(struct call_log *log, uint64_t time);
/** Puts a gap after the last step. */
void call_log_skip(struct call_log *log, uint64_t length);

/** Moves all that it holds into the profile's logs. Full blocks go there by themselves. */
void call_log_settle(struct call_log *log);
/** Call it after call_log_settle() and then profile_forget_stacks(). */
void call_log_forget_stacks(struct call_log *log);

// The rest is inline, since it decides how fast a traced program can run.

// Private.
__attribute__((cold)) void call_log_make_room(struct call_log *log);
uint32_t call_log_find_child(struct call_log *log, uint32_t parent, frame_id frame);

static inline void call_log_put_step(struct call_log *log, uint64_t code, uint64_t length)
{
    log->next_code = write_uleb(log->next_code, code);
    log->next_time = write_uleb(log->next_time, length);
    if (UNLIKELY(!--log->room))
        call_log_make_room(log);
}

/** Returns the length of the step that ends at `time`. */
static inline uint64_t call_log_spend(struct call_log *log, struct call_node *node, uint64_t time)
{
    uint64_t length = LIKELY(time > log->time) ? time - log->time : 1;
    log->time += length;
    node->self += length;
    return length;
}

// Public.

__attribute__((always_inline)) static inline void
call_log_enter(struct call_log *log, frame_id frame, uint64_t time, bool is_inherited)
{
    struct logged_call *caller = &vector_last(&log->open);
    struct call_node *parent = &log->nodes.items[caller->node];
    uint64_t length = call_log_spend(log, parent, time);
    uint32_t child = parent->last_child;
    if (UNLIKELY(!child || log->nodes.items[child].frame != frame)) {
        child = call_log_find_child(log, caller->node, frame);
        log->nodes.items[caller->node].last_child = child;
    }
    struct call_node *node = &log->nodes.items[child];
    node->stats.calls += !is_inherited;
    log->open.count++;
    caller[1] = (struct logged_call){ child, node->stored_stack, log->time, is_inherited };
    uint64_t distance = node->stored_stack - caller->stored_stack - 1;
    call_log_put_step(log, STEP_ENTER + 2 * distance + is_inherited, length);
}

/** A call must be open. */
static inline void call_log_leave(struct call_log *log, uint64_t time, bool is_repaired)
{
    const struct logged_call *call = &log->open.items[--log->open.count];
    struct call_node *node = &log->nodes.items[call->node];
    uint64_t length = call_log_spend(log, node, time);
    uint64_t duration = UNLIKELY(call->is_inherited) ? 0 : log->time - call->start;
    node->stats.duration += duration;
    node->stats.longest = MAX(node->stats.longest, duration);
    call_log_put_step(log, is_repaired ? STEP_LEAVE_REPAIRED : STEP_LEAVE, length);
}
