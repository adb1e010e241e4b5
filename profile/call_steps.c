#include "profile/call_steps.h"

#include <zstd.h>

void step_readers_init(struct step_readers *readers, const struct profile *profile)
{
    *readers = (struct step_readers){ 0 };
    renames_init(&readers->renames, profile);
    for (thread_id id = 0; id < profile->threads.count; id++)
        vector_push(readers, { profile, id, .tenures = &readers->renames.items[id].tenures });
    for (uint32_t id = 0; id < profile->call_blocks.count && readers->items; id++)
        vector_push(&readers->items[profile->call_blocks.items[id].thread].blocks, id);
}

void step_readers_deinit(struct step_readers *readers)
{
    vector_for_each (reader, readers)
        step_reader_close(reader);
    renames_deinit(&readers->renames);
    vector_deinit(readers);
}

static void drop_steps(struct step_reader *reader)
{
    vector_deinit(&reader->blocks);
    vector_deinit(&reader->unpacked);
    reader->codes = reader->times = (struct cursor){ 0 };
}

void step_reader_close(struct step_reader *reader)
{
    drop_steps(reader);
    vector_deinit(&reader->open);
}

static bool unpack(struct byte_vector *bytes, const struct byte_vector *packed)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed->items, packed->count);
    if (size > CALL_BLOCK_MAX_SIZE)
        return false;
    vector_reserve(bytes, size);
    uint8_t *room = bytes->items + bytes->count;
    bytes->count += size;
    return ZSTD_decompress(room, size, packed->items, packed->count) == size;
}

static bool open_next_block(struct step_reader *reader)
{
    if (reader->next_block >= reader->blocks.count)
        return false;
    const struct profile_call_block *block =
        &reader->profile->call_blocks.items[reader->blocks.items[reader->next_block++]];
    struct byte_vector *bytes = &reader->unpacked;
    bytes->count = 0;
    if (!unpack(bytes, &block->codes))
        return false;
    size_t codes_size = bytes->count;
    if (!unpack(bytes, &block->times))
        return false;
    reader->times = cursor_over((struct span){ bytes->items, bytes->count });
    reader->codes = cursor_split(&reader->times, codes_size);
    return true;
}

static stack_id innermost(const struct step_reader *reader)
{
    return reader->open.count ? vector_last(&reader->open).stack : STACK_ROOT;
}

/** Returns false where there is no step, or one that makes no sense. */
static bool read_step(struct step_reader *reader, uint64_t *code_ret, uint64_t *length_ret)
{
    if (UNLIKELY(!cursor_left(&reader->codes)) && !open_next_block(reader))
        return false;
    uint64_t code = *code_ret = cursor_uleb(&reader->codes);
    *length_ret = cursor_uleb(&reader->times);
    if (reader->codes.failed || reader->times.failed || *length_ret > INT64_MAX - reader->time)
        return false;
    if (code >= STEP_ENTER)
        return (code - STEP_ENTER) / 2 < reader->profile->stacks.count - innermost(reader) - 1;
    return code > STEP_LEAVE_REPAIRED || reader->open.count;
}

/** A step ends at each rename, give or take the nanoseconds that keep steps apart. */
static thread_id row_of_step(const struct step_reader *reader, uint64_t length)
{
    if (LIKELY(reader->tenures->count <= 1))
        return reader->thread;
    thread_id row = tenure_at(reader->tenures, reader->time + length / 2)->row;
    return row == NO_THREAD ? reader->thread : row;
}

static const struct single_call *enter(struct step_reader *reader, thread_id thread, uint64_t code)
{
    vector_push(&reader->open, { .thread = thread,
                                 .stack = innermost(reader) + 1 + (stack_id)(code / 2),
                                 .depth = (uint32_t)reader->open.count,
                                 .is_inherited = code & 1,
                                 .start = reader->time });
    return &vector_last(&reader->open);
}

static const struct single_call *leave(struct step_reader *reader, bool is_repaired)
{
    struct single_call *call = &reader->open.items[--reader->open.count];
    call->is_repaired = is_repaired;
    call->end = reader->time;
    call->duration += call->self;
    if (reader->open.count)
        call[-1].duration += call->duration;
    return call;
}

bool step_reader_next(struct step_reader *reader, struct call_step *ret)
{
    uint64_t code, length;
    if (UNLIKELY(!read_step(reader, &code, &length))) {
        drop_steps(reader);
        if (!reader->open.count)
            return false;
        code = STEP_LEAVE_REPAIRED;
        length = 0;
    }
    *ret = (struct call_step){ .since = reader->time,
                               .time = reader->time + length,
                               .thread = row_of_step(reader, length) };
    reader->time += length;
    if (code != STEP_GAP && reader->open.count) {
        ret->running = innermost(reader);
        vector_last(&reader->open).self += length;
    }
    if (code >= STEP_ENTER)
        ret->entered = enter(reader, ret->thread, code - STEP_ENTER);
    else if (code <= STEP_LEAVE_REPAIRED)
        ret->left = leave(reader, code == STEP_LEAVE_REPAIRED);
    return true;
}
