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
};

/** What logs share. Free it with ZSTD_freeCCtx(). */
ZSTD_CCtx *call_compressor_create(void);

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   ZSTD_CCtx *compressor);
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
/** Call it after call_log_settle() and then profile_forget_stacks(). */
void call_log_forget_stacks(struct call_log *log);
