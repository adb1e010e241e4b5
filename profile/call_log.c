#include "profile/call_log.h"

#include "base/alloc.h"
#include "base/hash.h"

#define BLOCK_FULL_SIZE (128 * KIB)
#define STEPS_AT_ONCE 128
#define ROOM_SIZE ((size_t)STEPS_AT_ONCE * ULEB_MAX_SIZE)
#define COMPRESSION_LEVEL 1
#define LEAST_MATCH 7

ZSTD_CCtx *call_compressor_create(void)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    // Short matches among the times are chance: they cost time, and save nothing.
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, LEAST_MATCH);
    return compressor;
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
    struct byte_vector *codes = &log->codes, *times = &log->times;
    codes->count = (size_t)(log->next_code - codes->items);
    times->count = (size_t)(log->next_time - times->items);
    if (codes->count)
        vector_push(&log->profile->call_blocks,
                    { log->thread, pack(log->compressor, codes), pack(log->compressor, times) });
    log->next_code = codes->items;
    log->next_time = times->items;
}

/** Returns where `next` is afterwards. */
static uint8_t *reserve_steps(struct byte_vector *bytes, const uint8_t *next)
{
    bytes->count = (size_t)(next - bytes->items);
    vector_reserve(bytes, ROOM_SIZE);
    return bytes->items + bytes->count;
}

void call_log_make_room(struct call_log *log)
{
    if (MAX(log->next_code - log->codes.items, log->next_time - log->times.items) >
        (ptrdiff_t)(BLOCK_FULL_SIZE - ROOM_SIZE))
        end_block(log);
    log->next_code = reserve_steps(&log->codes, log->next_code);
    log->next_time = reserve_steps(&log->times, log->next_time);
    log->room = STEPS_AT_ONCE;
    vector_reserve(&log->open, STEPS_AT_ONCE);
}

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   ZSTD_CCtx *compressor)
{
    *log = (struct call_log){ .profile = profile, .thread = thread, .compressor = compressor };
    vector_extend_to(&log->nodes, 1);
    vector_extend_to(&log->open, 1);
    call_log_make_room(log);
}

void call_log_deinit(struct call_log *log)
{
    vector_deinit(&log->nodes);
    id_index_deinit(&log->node_index);
    vector_deinit(&log->open);
    vector_deinit(&log->codes);
    vector_deinit(&log->times);
}

uint32_t call_log_find_child(struct call_log *log, uint32_t parent, frame_id frame)
{
    const struct call_node *nodes = log->nodes.items;
    uint64_t hash = hash_u64((uint64_t)parent << 32 | frame);
    id_index_for_each_match (id, &log->node_index, hash)
        if (nodes[id].parent == parent && nodes[id].frame == frame)
            return id;
    id_index_add(&log->node_index, hash, log->nodes.count);
    stack_id stack = profile_intern_stack(log->profile, nodes[parent].stack, frame);
    vector_push(&log->nodes, { .frame = frame,
                               .stack = stack,
                               .stored_stack = profile_stored_stack(log->profile, stack),
                               .parent = parent });
    return (uint32_t)log->nodes.count - 1;
}

void call_log_advance(struct call_log *log, uint64_t time)
{
    struct call_node *node = &log->nodes.items[vector_last(&log->open).node];
    if (time > log->time)
        call_log_put_step(log, STEP_NOTHING, call_log_spend(log, node, time));
}

void call_log_skip(struct call_log *log, uint64_t length)
{
    call_log_put_step(log, STEP_GAP, length);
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
        open[i].node = call_log_find_child(log, open[i - 1].node, old[open[i].node].frame);
}
