#include "profile/call_log.h"

#include "base/alloc.h"

#define BLOCK_FULL_SIZE (128 * KIB)
#define COMPRESSION_LEVEL 1
#define LEAST_MATCH 7

struct call_encoder *call_encoder_create(void)
{
    struct call_encoder *encoder = xcalloc(1, sizeof *encoder);
    ZSTD_CCtx *compressor = encoder->compressor = allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    // Short matches among the times are chance: they cost time, and save nothing.
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, LEAST_MATCH);
    return encoder;
}

void call_encoder_destroy(struct call_encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->compressor);
    file_ids_deinit(&encoder->ids);
    free(encoder);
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

static void count_up_to_tip(struct call_log *log)
{
    log->open.count = (size_t)(log->tip.innermost - log->open.items) + 1;
    log->codes.count = (size_t)(log->tip.next_code - log->codes.items);
    log->times.count = (size_t)(log->tip.next_time - log->times.items);
}

static void place_tip(struct call_log *log, size_t room)
{
    vector_reserve(&log->open, room);
    vector_reserve(&log->codes, room * ULEB_MAX_SIZE);
    vector_reserve(&log->times, room * ULEB_MAX_SIZE);
    log->tip = (struct log_tip){ log->tip.time, &vector_last(&log->open),
                                 log->codes.items + log->codes.count,
                                 log->times.items + log->times.count };
}

static void end_block(struct call_log *log)
{
    ZSTD_CCtx *compressor = log->encoder->compressor;
    if (log->codes.count)
        vector_push(&log->profile->call_blocks,
                    { log->thread, pack(compressor, &log->codes), pack(compressor, &log->times) });
}

void call_log_reserve(struct call_log *log, size_t steps)
{
    count_up_to_tip(log);
    if (MAX(log->codes.count, log->times.count) + steps * ULEB_MAX_SIZE > BLOCK_FULL_SIZE)
        end_block(log);
    place_tip(log, steps);
}

static struct call_node *add_root(struct call_log *log)
{
    // As a `last_callee`, it matches no frame.
    vector_push(&log->nodes, { .frame = UINT32_MAX });
    return log->nodes.items->last_callee = log->nodes.items;
}

void call_log_init(struct call_log *log, struct profile *profile, thread_id thread,
                   struct call_encoder *encoder)
{
    *log = (struct call_log){ .profile = profile, .thread = thread, .encoder = encoder };
    vector_push(&log->open, { .node = add_root(log) });
    place_tip(log, 1);
}

void call_log_deinit(struct call_log *log)
{
    vector_deinit(&log->nodes);
    id_index_deinit(&log->node_index);
    vector_deinit(&log->open);
    vector_deinit(&log->codes);
    vector_deinit(&log->times);
}

/** Moves the nodes to a larger place, with all that points at them. */
static void grow_nodes(struct call_log *log)
{
    SCOPED(free_guard) struct call_node *old = log->nodes.items;
    struct call_node *nodes = log->nodes.items = xcalloc(log->nodes.capacity *= 2, sizeof *nodes);
    for (size_t i = 0; i < log->nodes.count; i++) {
        nodes[i] = old[i];
        nodes[i].last_callee = nodes;
    }
    for (struct logged_call *call = log->open.items; call <= log->tip.innermost; call++)
        call->node = nodes + (call->node - old);
}

/** There must be room for it. */
static struct call_node *add_node(struct call_log *log, stack_id parent, frame_id frame)
{
    id_index_add(&log->node_index, call_node_hash(parent, frame), log->nodes.count);
    stack_id stack = profile_intern_stack(log->profile, parent, frame);
    struct call_node *node = &log->nodes.items[log->nodes.count++];
    *node = (struct call_node){ frame, stack, file_id(&log->encoder->ids, ROWS(stacks), stack),
                                parent, .last_callee = log->nodes.items };
    return node;
}

void call_log_enter(struct call_log *log, frame_id frame, uint64_t time, bool is_inherited)
{
    call_log_reserve(log, 1);
    if (log->nodes.count == log->nodes.capacity)
        grow_nodes(log);
    struct call_node *caller = log->tip.innermost->node;
    struct call_node *callee =
        call_log_find_callee(log, caller, frame) ?: add_node(log, caller->stack, frame);
    log_tip_enter(&log->tip, callee, (int64_t)time, is_inherited);
}

void call_log_leave(struct call_log *log, uint64_t time, bool is_repaired)
{
    call_log_reserve(log, 1);
    log_tip_leave(&log->tip, (int64_t)time, is_repaired);
}

void call_log_advance(struct call_log *log, uint64_t time)
{
    call_log_reserve(log, 1);
    if (time > log->tip.time)
        log_tip_put_step(&log->tip, STEP_NOTHING, log_tip_spend(&log->tip, (int64_t)time));
}

void call_log_skip(struct call_log *log, uint64_t length)
{
    call_log_reserve(log, 1);
    log_tip_put_step(&log->tip, STEP_GAP, length);
}

void call_log_settle(struct call_log *log)
{
    count_up_to_tip(log);
    end_block(log);
    place_tip(log, 1);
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
    count_up_to_tip(log);
    vector_reserve(&log->nodes, log->open.count);
    log->open.items->node = add_root(log);
    for (struct logged_call *call = log->open.items + 1; call <= log->tip.innermost; call++)
        call->node = add_node(log, call[-1].node->stack, call->node->frame);
}
