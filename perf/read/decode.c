#include "perf/read/decode.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define WORD sizeof(uint64_t)
#define MMAP_BUILD_ID_ROOM 20
#define BRANCH_ENTRY_SIZE 24
/** A running thread is let go at the next tick, and no kernel ticks more slowly. */
#define LONGEST_THROTTLE_NS (10 * NS_PER_MS)

#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/** The size of one word for each bit. */
static size_t words_for(uint64_t bits)
{
    return WORD * (size_t)__builtin_popcountll(bits);
}

static uint64_t word_if(struct cursor *cursor, uint64_t present, uint64_t otherwise)
{
    return present ? cursor_u64(cursor) : otherwise;
}

static struct span take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    // No record has room for more items than this, and the product cannot overflow.
    return cursor_span(cursor, MIN(count, UINT16_MAX) * item_size);
}

/** The fields that samples and trailers share; only samples have an address among them. */
static void decode_identity(struct cursor *cursor, uint64_t fields, struct decoded *decoded)
{
    if (fields & PERF_SAMPLE_TID) {
        decoded->event.pid = cursor_u32(cursor);
        decoded->event.tid = decoded->writer_tid = cursor_u32(cursor);
    }
    decoded->event.time = word_if(cursor, fields & PERF_SAMPLE_TIME, 0);
    cursor_skip(cursor, words_for(fields & PERF_SAMPLE_ADDR));
    decoded->origin = word_if(cursor, fields & PERF_SAMPLE_ID, decoded->origin);
    decoded->stream = word_if(cursor, fields & PERF_SAMPLE_STREAM_ID, 0);
    cursor_skip(cursor, words_for(fields & PERF_SAMPLE_CPU));
}

static void decode_sample_start(struct cursor *cursor, uint64_t fields, struct decoded *decoded)
{
    decoded->origin = word_if(cursor, fields & PERF_SAMPLE_IDENTIFIER, 0);
    decoded->event.sample.avma = word_if(cursor, fields & PERF_SAMPLE_IP, 0);
    decode_identity(cursor, fields, decoded);
}

/** Takes the trailer off the end of `body`. */
static void decode_trailer(struct cursor *body, const struct perf_event_attr *attr,
                           struct decoded *decoded)
{
    uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    struct cursor trailer = *body;
    *body = cursor_split(&trailer, cursor_left(&trailer) - words_for(fields));
    decode_identity(&trailer, fields, decoded);
    decoded->origin = word_if(&trailer, fields & PERF_SAMPLE_IDENTIFIER, decoded->origin);
}

static struct span take_counts(struct cursor *cursor, uint64_t format)
{
    uint64_t count = word_if(cursor, format & PERF_FORMAT_GROUP, 1);
    cursor_skip(cursor, words_for(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                            PERF_FORMAT_TOTAL_TIME_RUNNING)));
    return take_array(cursor, count, WORD + words_for(format & (PERF_FORMAT_ID | FORMAT_HAS_LOST)));
}

static void skip_branches(struct cursor *cursor, uint64_t type)
{
    uint64_t count = cursor_u64(cursor);
    cursor_skip(cursor, words_for(type & BRANCH_HAS_HW_INDEX));
    take_array(cursor, count, BRANCH_ENTRY_SIZE + words_for(type & BRANCH_HAS_COUNTERS));
}

/** A mark before each part of a chain says whose it is. */
static void decode_chain(struct cursor *cursor, struct decoded *decoded)
{
    struct sample_event *sample = &decoded->event.sample;
    struct cursor chain = cursor_over(take_array(cursor, cursor_u64(cursor), WORD));
    struct span *part = NULL;
    while (cursor_left(&chain)) {
        uint64_t entry = cursor_u64(&chain);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            part = entry == (uint64_t)PERF_CONTEXT_USER     ? &sample->user_chain
                   : entry == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
                                                            : NULL;
            if (part)
                *part = (struct span){ chain.at, 0 };
            if (entry == CONTEXT_DEFERRED) {
                sample->lacks_user_part = true;
                decoded->cookie = cursor_u64(&chain);
            }
        } else if (part) {
            part->size += WORD;
        }
    }
}

static void decode_registers(struct cursor *cursor, uint64_t mask, struct sample_event *sample)
{
    uint64_t abi = cursor_u64(cursor);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    sample->address_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    sample->register_mask = mask;
    sample->registers = cursor_span(cursor, words_for(mask));
}

static void decode_stack(struct cursor *cursor, struct sample_event *sample)
{
    uint64_t room = cursor_u64(cursor);
    if (!room) // then the count of filled bytes is absent too
        return;
    struct cursor dump = cursor_split(cursor, room);
    uint64_t filled = cursor_u64(cursor);
    sample->stack = cursor_span(&dump, filled);
    sample->stack_is_cut = filled == room;
    if (dump.failed)
        cursor_fail(cursor);
}

static void decode_sample(struct cursor *cursor, const struct perf_event_attr *attr, uint16_t misc,
                          struct decoded *decoded)
{
    uint64_t fields = attr->sample_type;
    struct sample_event *sample = &decoded->event.sample;
    decoded->event.type = EVENT_SAMPLE;
    decode_sample_start(cursor, fields, decoded);
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample->weight =
        word_if(cursor, fields & PERF_SAMPLE_PERIOD, attr->freq ? 1 : attr->sample_period);
    if (fields & PERF_SAMPLE_READ)
        decoded->counts = take_counts(cursor, attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        decode_chain(cursor, decoded);
    if (fields & PERF_SAMPLE_RAW)
        decoded->raw = cursor_span(cursor, cursor_u32(cursor));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, attr->branch_sample_type);
    if (fields & PERF_SAMPLE_REGS_USER)
        decode_registers(cursor, attr->sample_regs_user, sample);
    if (fields & PERF_SAMPLE_STACK_USER)
        decode_stack(cursor, sample);
}

static void decode_file_identity(struct cursor *cursor, uint16_t misc, struct decoded *decoded)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(cursor);
        struct span bytes = cursor_span(cursor, MMAP_BUILD_ID_ROOM);
        if (size && size <= bytes.size) {
            decoded->build_id = build_id_from_bytes((struct span){ bytes.data, size });
            decoded->event.mapping.build_id = &decoded->build_id;
        }
    } else {
        cursor_skip(cursor, WORD); // device
        decoded->event.mapping.inode = cursor_u64(cursor);
        cursor_skip(cursor, WORD); // generation
    }
}

static enum decode_result decode_mapping(struct cursor *cursor, struct perf_event_header header,
                                         struct decoded *decoded)
{
    struct mapping_event *mapping = &decoded->event.mapping;
    decoded->event.type = EVENT_MAPPING;
    decoded->event.pid = cursor_u32(cursor);
    decoded->event.tid = cursor_u32(cursor);
    mapping->avmas.start = cursor_u64(cursor);
    mapping->avmas.end = mapping->avmas.start + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    if (header.type == PERF_RECORD_MMAP2) {
        decode_file_identity(cursor, header.misc, decoded);
        cursor_skip(cursor, WORD); // protection and flags
    }
    mapping->path = cursor_string(cursor);
    bool is_user_code = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                        !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
    return is_user_code && mapping->avmas.end > mapping->avmas.start ? DECODE_EVENT : DECODE_OTHER;
}

static void decode_name(struct cursor *cursor, uint16_t misc, struct event *event)
{
    event->type = misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
    event->pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
    event->name = cursor_string(cursor);
}

static void decode_task(struct cursor *cursor, enum event_type type, struct event *event)
{
    event->type = type;
    event->pid = cursor_u32(cursor);
    event->fork.parent_pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
    event->fork.parent_tid = cursor_u32(cursor);
}

static void decode_switch(uint16_t misc, struct event *event)
{
    event->type = EVENT_SWITCH;
    event->state = !(misc & PERF_RECORD_MISC_SWITCH_OUT)        ? THREAD_RUNNING
                   : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE
                                                                : THREAD_BLOCKED;
}

static enum decode_result decode_body(struct cursor *cursor, struct perf_event_header header,
                                      struct decoded *decoded)
{
    struct event *event = &decoded->event;
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_mapping(cursor, header, decoded);
    case PERF_RECORD_COMM:
        decode_name(cursor, header.misc, event);
        return DECODE_EVENT;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(cursor, header.type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT, event);
        // perf makes up a fork for each thread that it finds running, and marks it so.
        return header.misc & PERF_RECORD_MISC_FORK_EXEC ? DECODE_OTHER : DECODE_EVENT;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        decode_switch(header.misc, event);
        return DECODE_EVENT;
    case PERF_RECORD_LOST:
        cursor_skip(cursor, WORD); // id
        event->type = EVENT_LOST;
        event->lost.since = event->time;
        event->lost.samples = cursor_u64(cursor);
        return DECODE_EVENT;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        cursor_skip(cursor, 2 * WORD); // time and id
        decoded->stream = cursor_u64(cursor);
        return header.type == PERF_RECORD_THROTTLE ? DECODE_THROTTLE : DECODE_UNTHROTTLE;
    default:
        return DECODE_OTHER;
    }
}

enum decode_result decode_record(const struct perf_event_attr *attr, struct span record,
                                 struct decoded *ret)
{
    memset(ret, 0, offsetof(struct decoded, build_id));
    struct cursor cursor = cursor_over(record);
    struct perf_event_header header = decode_header(&cursor);
    enum decode_result result = DECODE_EVENT;
    if (header.type == PERF_RECORD_SAMPLE) {
        decode_sample(&cursor, attr, header.misc, ret);
    } else {
        decode_trailer(&cursor, attr, ret);
        result = decode_body(&cursor, header, ret);
    }
    return cursor.failed ? DECODE_MALFORMED : result;
}

uint64_t decode_origin(const struct perf_event_attr *attr, struct span record)
{
    struct decoded decoded = { 0 };
    struct cursor cursor = cursor_over(record);
    bool is_sample = decode_header(&cursor).type == PERF_RECORD_SAMPLE;
    if (is_sample && attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        return cursor_u64(&cursor); // what follows differs from event to event
    if (is_sample)
        decode_sample_start(&cursor, attr->sample_type, &decoded);
    else
        decode_trailer(&cursor, attr, &decoded);
    return decoded.origin;
}

bool throttles_pair(struct throttles *throttles, enum decode_result result, struct decoded *decoded)
{
    struct event *event = &decoded->event;
    SCOPED(free_guard) uint64_t *since = map_remove(&throttles->since_by_stream, decoded->stream);
    if (result == DECODE_THROTTLE)
        map_put(&throttles->since_by_stream, decoded->stream,
                xmemdup(&event->time, sizeof event->time));
    if (result != DECODE_UNTHROTTLE || !since || *since > event->time)
        return false;
    // A thread that left its CPU meanwhile is let go only when it returns.
    event->type = EVENT_THROTTLE;
    event->throttle.since = event->time - MIN(event->time - *since, LONGEST_THROTTLE_NS);
    return true;
}

void throttles_deinit(struct throttles *throttles)
{
    map_free_all(&throttles->since_by_stream);
}
