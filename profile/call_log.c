#include "profile/call_log.h"

#include "base/alloc.h"
#include "base/hash.h"

#define BLOCK_FULL_SIZE (128 * KIB)
#define COMPRESSION_LEVEL 1

ZSTD_CCtx *call_compressor_create(void)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return compressor;
}

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   ZSTD_CCtx *compressor)
{
    *log = (struct call_log){ .profile = profile, .thread = thread, .compressor = compressor };
    vector_extend_to(&log->nodes, 1);
    vector_extend_to(&log->open, 1);
}

void call_log_deinit(struct call_log *log)
{
    vector_deinit(&log->nodes);
    id_index_deinit(&log->node_index);
    vector_deinit(&log->open);
    vector_deinit(&log->codes);
    vector_deinit(&log->times);
}

/** Empties `bytes`. */
static struct byte_vector pack(ZSTD_CCtx *compressor, struct byte_vector *bytes)
{
    size_t room = ZSTD_compressBound(bytes->count);
    uint8_t *packed = xmalloc(room);
    size_t size = ZSTD_compress2(compressor, packed, room, bytes->items, bytes->count);
    // With that much room, only a lack of memory can make it fail.
    packed = allocated(ZSTD_isError(size) ? NULL : realloc(packed, size));
    bytes->count = 0;
    return (struct byte_vector){ packed, size, size };
}

static void end_block(struct call_log *log)
{
    if (log->codes.count)
        vector_push(&log->profile->call_blocks, { log->thread, pack(log->compressor, &log->codes),
                                                  pack(log->compressor, &log->times) });
}

static inline void put_step(struct call_log *log, uint64_t code, uint64_t length)
{
    byte_vector_push_uleb(&log->codes, code);
    byte_vector_push_uleb(&log->times, length);
    if (UNLIKELY(log->times.count >= BLOCK_FULL_SIZE - ULEB_MAX_SIZE))
        end_block(log);
}

/** Returns the length of the step that ends at `time`. */
static inline uint64_t spend(struct call_log *log, struct call_node *node, uint64_t time)
{
    uint64_t length = time > log->time ? time - log->time : 1;
    log->time += length;
    node->self += length;
    return length;
}

static uint32_t find_child(struct call_log *log, uint32_t parent, frame_id frame)
{
    const struct call_node *nodes = log->nodes.items;
    uint64_t hash = hash_u64((uint64_t)parent << 32 | frame);
    id_index_for_each_match (id, &log->node_index, hash)
        if (nodes[id].parent == parent && nodes[id].frame == frame)
            return id;
    id_index_add(&log->node_index, hash, log->nodes.count);
    stack_id stack = profile_intern_stack(log->profile, nodes[parent].stack, frame);
    vector_push(&log->nodes, { .frame = frame, .stack = stack, .parent = parent });
    return (uint32_t)log->nodes.count - 1;
}

void call_log_enter(struct call_log *log, frame_id frame, uint64_t time, bool is_inherited)
{
    struct logged_call caller = vector_last(&log->open);
    struct call_node *parent = &log->nodes.items[caller.node];
    uint64_t length = spend(log, parent, time);
    uint32_t child = parent->last_child;
    if (!child || log->nodes.items[child].frame != frame) {
        child = find_child(log, caller.node, frame);
        log->nodes.items[caller.node].last_child = child;
    }
    struct call_node *node = &log->nodes.items[child];
    node->stats.calls += !is_inherited;
    stack_id stored = profile_stored_stack(log->profile, node->stack);
    vector_push(&log->open, { child, stored, log->time, is_inherited });
    put_step(log, STEP_ENTER + 2 * (uint64_t)(stored - caller.stored_stack - 1) + is_inherited,
             length);
}

void call_log_leave(struct call_log *log, uint64_t time, bool is_repaired)
{
    const struct logged_call *call = &log->open.items[--log->open.count];
    struct call_node *node = &log->nodes.items[call->node];
    uint64_t length = spend(log, node, time);
    uint64_t duration = call->is_inherited ? 0 : log->time - call->start;
    node->stats.duration += duration;
    node->stats.longest = MAX(node->stats.longest, duration);
    put_step(log, is_repaired ? STEP_LEAVE_REPAIRED : STEP_LEAVE, length);
}

void call_log_advance(struct call_log *log, uint64_t time)
{
    if (time > log->time)
        put_step(log, STEP_NOTHING,
                 spend(log, &log->nodes.items[vector_last(&log->open).node], time));
}

void call_log_skip(struct call_log *log, uint64_t length)
{
    put_step(log, STEP_GAP, length);
}

void call_log_settle(struct call_log *log)
{
    end_block(log);
    vector_for_each (node, &log->nodes) {
        if (node->stack != STACK_ROOT && (node->self || node->stats.calls))
            vector_push(&log->profile->call_sums,
                        { log->thread, node->stack, node->self, node->stats });
        node->self = 0;
        node->stats = (struct call_stats){ 0 };
    }
}

void call_log_forget_stacks(struct call_log *log)
{
    SCOPED(free_guard) struct call_node *old = TAKE(log->nodes.items);
    vector_deinit(&log->nodes);
    id_index_deinit(&log->node_index);
    vector_extend_to(&log->nodes, 1);
    struct logged_call *open = log->open.items;
    for (size_t i = 1; i < log->open.count; i++)
        open[i].node = find_child(log, open[i - 1].node, old[open[i].node].frame);
}
