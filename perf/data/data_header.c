#include "perf/data/data_header.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "perf/data/off_cpu.h"
#include "perf/open/event_kind.h"
#include "perf/read/decode.h"
#include "source/machine.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define BUILD_ID_ROOM 20
#define BUILD_ID_HAS_SIZE 0x8000

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_ARCH = 6,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_CLOCK = 29,
};

static const char *take_string(struct cursor *cursor)
{
    struct cursor room = cursor_split(cursor, cursor_u32(cursor));
    return cursor_string(&room);
}

/** An attr states its own size, which may be more or less than ours. */
static void add_event(struct data_header *header, struct span attr, struct cursor ids)
{
    struct data_event *event = xcalloc(1, sizeof *event);
    memcpy(&event->attr, attr.data, MIN(attr.size, sizeof event->attr));
    const struct event_kind *event_kind =
        event_kind_of_config(event->attr.type, event->attr.config);
    event->name =
        event_kind ? xstrdup(event_kind->name) : xasprintf("event%zu", header->events.count + 1);
    vector_push(&header->events, event);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        map_put(&header->events_by_id, cursor_u64(&ids), event);
}

static void add_build_id(struct data_header *header, struct cursor *cursor)
{
    struct perf_event_header record = decode_header(cursor);
    struct cursor body = cursor_split(cursor, record.size - sizeof record);
    cursor_skip(&body, sizeof(uint32_t)); // pid
    struct span bytes = cursor_span(&body, BUILD_ID_ROOM);
    uint8_t size = (uint8_t)cursor_u32(&body);
    const char *path = cursor_string(&body);
    if (record.misc & BUILD_ID_HAS_SIZE)
        bytes.size = MIN(bytes.size, size);
    if (body.failed || !bytes.size || data_header_build_id(header, path))
        return;
    struct build_id id = build_id_from_bytes(bytes);
    map_put(&header->build_ids, hash_bytes(path, strlen(path)), xmemdup(&id, sizeof id));
}

static uint16_t machine_named(const char *name)
{
    if (!strcmp(name, "x86_64"))
        return EM_X86_64;
    if (!strcmp(name, "aarch64"))
        return EM_AARCH64;
    return name[0] == 'i' && strstr(name, "86") ? EM_386 : EM_NONE;
}

static void read_command_line(struct data_header *header, struct cursor *cursor)
{
    for (uint32_t count = cursor_u32(cursor); count && cursor_left(cursor); count--)
        vector_push(&header->arguments, xstrdup(take_string(cursor)));
}

/** They come in the order of the attrs. */
static void read_event_names(struct data_header *header, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor);
    uint32_t attr_size = cursor_u32(cursor);
    for (size_t i = 0; i < MIN(count, header->events.count); i++) {
        cursor_skip(cursor, attr_size);
        uint64_t id_count = cursor_u32(cursor);
        const char *name = take_string(cursor);
        cursor_skip(cursor, id_count * sizeof(uint64_t));
        struct data_event *event = header->events.items[i];
        if (*name) {
            free(event->name);
            event->name = xstrdup(name);
        }
        event->is_off_cpu = strcmp(name, OFF_CPU_NAME) == 0;
    }
}

static void read_feature(struct data_header *header, uint64_t feature, struct cursor *cursor)
{
    switch (feature) {
    case FEATURE_BUILD_IDS:
        while (cursor_left(cursor))
            add_build_id(header, cursor);
        break;
    case FEATURE_HOST:
        free(header->host);
        header->host = xstrdup(take_string(cursor));
        break;
    case FEATURE_ARCH:
        header->machine = machine_named(take_string(cursor));
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(header, cursor);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(header, cursor);
        break;
    case FEATURE_CLOCK:
        cursor_skip(cursor, 2 * sizeof(uint32_t)); // version and clock id
        header->reference_unix_ns = cursor_u64(cursor);
        header->reference_time = cursor_u64(cursor);
        break;
    default:
        break;
    }
}

/** The bytes that the next offset and size point at. */
static struct cursor take_section(struct cursor *cursor, struct span file)
{
    struct cursor rest = cursor_at(file, cursor_u64(cursor));
    struct cursor section = cursor_split(&rest, cursor_u64(cursor));
    section.failed |= cursor->failed;
    return section;
}

/** The table has a section for each bit that is set. None beyond the first 64 matters here. */
static void read_features(struct data_header *header, struct span file, struct cursor table,
                          uint64_t bits)
{
    for (; bits && !header->is_cut_off; bits &= bits - 1) {
        struct cursor section = take_section(&table, file);
        if (section.failed)
            header->is_cut_off = true;
        else
            read_feature(header, (uint64_t)__builtin_ctzll(bits), &section);
    }
}

static bool read_attrs(struct data_header *header, struct span file, struct cursor attrs,
                       uint64_t entry_size)
{
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
        return false;
    // Lists of ids don't overlap, so a file that has more than it could hold is damaged.
    for (size_t id_bytes = 0; cursor_left(&attrs);) {
        struct span attr = cursor_span(&attrs, entry_size - SECTION_SIZE);
        struct cursor ids = take_section(&attrs, file);
        id_bytes += cursor_left(&ids);
        if (ids.failed || id_bytes > file.size)
            return false;
        add_event(header, attr, ids);
    }
    return !attrs.failed;
}

struct error *data_header_damage(void)
{
    return error_advise(error_create("its header is damaged or cut off"),
                        "Copy or record it again.");
}

static struct error *read_file_header(struct data_header *header, struct data_input *input)
{
    struct span file = input->file;
    struct cursor cursor = cursor_at(file, PIPE_HEADER_SIZE);
    uint64_t entry_size = cursor_u64(&cursor);
    struct cursor attrs = take_section(&cursor, file);
    struct cursor rest = cursor_at(file, cursor_u64(&cursor));
    uint64_t data_size = cursor_u64(&cursor);
    cursor_skip(&cursor, SECTION_SIZE);
    uint64_t feature_bits = cursor_u64(&cursor);
    if (cursor.failed || rest.failed || !read_attrs(header, file, attrs, entry_size))
        return data_header_damage();

    header->is_unfinished = !data_size;
    header->is_cut_off = data_size > cursor_left(&rest);
    if (header->is_unfinished || header->is_cut_off) {
        input->outer.unread = rest;
    } else {
        input->outer.unread = cursor_split(&rest, data_size);
        read_features(header, file, rest, feature_bits);
    }
    return NULL;
}

bool data_has_magic(struct data_input *input)
{
    return data_input_fill(input, MAGIC_SIZE) &&
           (!memcmp(input->outer.unread.at, MAGIC, MAGIC_SIZE) ||
            !memcmp(input->outer.unread.at, SWAPPED_MAGIC, MAGIC_SIZE));
}

struct error *data_header_init(struct data_header *header, struct data_input *input)
{
    *header = (struct data_header){ .machine = HOST_MACHINE };
    bool is_long_enough = data_input_fill(input, PIPE_HEADER_SIZE);
    struct cursor start = input->outer.unread;
    struct span magic = cursor_span(&start, MAGIC_SIZE);
    if (is_long_enough && !memcmp(magic.data, SWAPPED_MAGIC, MAGIC_SIZE))
        return error_advise(error_create("it was recorded on a big-endian machine"),
                            "Read it there, with perf report.");
    if (!is_long_enough && data_has_magic(input))
        return data_header_damage();
    if (!is_long_enough || memcmp(magic.data, MAGIC, MAGIC_SIZE) != 0)
        return error_advise(error_create(cursor_left(&input->outer.unread) ? "it is not a perf.data"
                                                                           : "it is empty"),
                            "Make one with: perf record --call-graph dwarf -- COMMAND");
    if (cursor_u64(&start) == PIPE_HEADER_SIZE) {
        input->outer.unread = start;
        return NULL;
    }
    return data_input_take_all(input) ?: read_file_header(header, input);
}

void data_header_deinit(struct data_header *header)
{
    vector_for_each (event, &header->events) {
        free((*event)->name);
        free(*event);
    }
    vector_deinit(&header->events);
    vector_free_all(&header->arguments);
    free(header->host);
    map_deinit(&header->events_by_id);
    map_free_all(&header->build_ids);
}

void data_header_add_record(struct data_header *header, const struct data_record *record)
{
    struct cursor body = cursor_at(record->bytes, sizeof(struct perf_event_header));
    if (record->type == DATA_RECORD_ATTR) {
        struct cursor ahead = body;
        cursor_skip(&ahead, offsetof(struct perf_event_attr, size));
        struct span attr = cursor_span(&body, cursor_u32(&ahead));
        if (attr.size >= PERF_ATTR_SIZE_VER0)
            add_event(header, attr, body);
    } else if (record->type == DATA_RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        read_feature(header, feature, &body);
    } else if (record->type == DATA_RECORD_BUILD_ID) {
        struct cursor whole = cursor_over(record->bytes);
        add_build_id(header, &whole);
    }
}

struct data_event *data_header_event_of(const struct data_header *header, struct span record)
{
    struct data_event *first = header->events.items[0];
    // The records that perf makes up have an id of 0.
    uint64_t id = header->events.count > 1 ? decode_origin(&first->attr, record) : 0;
    return id ? map_get(&header->events_by_id, id) : first;
}

const struct build_id *data_header_build_id(const struct data_header *header, const char *path)
{
    return map_get(&header->build_ids, hash_bytes(path, strlen(path)));
}
