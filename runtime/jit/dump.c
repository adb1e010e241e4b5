// The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
#include "runtime/jit/formats.h"

#define MAGIC 0x4A695444
#define HEADER_SIZE 40
#define RECORD_PREFIX_SIZE 16
#define FLAG_TIMES_ARE_CYCLES 1

// V8 pads its header with this mark. Its lines are off by the size of an ELF header, since it
// expects `perf inject` to put one before the code.
#define V8_MARK 0xdeadbeef
#define V8_LINE_SKEW 0x40

enum record_type {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_UNWINDING = 4,
};

static struct cursor take_pending(struct byte_vector *body)
{
    struct span bytes = { body->items, body->count };
    body->count = 0;
    return cursor_over(bytes);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(((const struct jit_line *)a)->offset, ((const struct jit_line *)b)->offset);
}

/** Lines that don't fit the code exactly are all dropped: V8 writes garbage for some scripts. */
static void add_lines(struct jit_code *code, struct cursor body, uint64_t skew)
{
    bool sound = cursor_u64(&body) == code->avmas.start;
    uint32_t file = 0;
    for (uint64_t count = cursor_u64(&body); count && sound; count--) {
        uint64_t avma = cursor_u64(&body) - skew;
        uint32_t line = cursor_u32(&body);
        cursor_u32(&body); // the column
        const char *path = cursor_string(&body);
        bool repeated = code->files.count &&
                        (strcmp(path, "\xff") == 0 || strcmp(path, &code->files.items[file]) == 0);
        if (!repeated) {
            file = (uint32_t)code->files.count;
            vector_append(&code->files, path, strlen(path) + 1);
        }
        vector_push(&code->lines,
                    (struct jit_line){ (uint32_t)(avma - code->avmas.start), line, file });
        sound = !body.failed && avma >= code->avmas.start && avma <= code->avmas.end;
    }
    if (sound && cursor_left(&body) < sizeof(uint64_t)) {
        vector_sort(&code->lines, compare_lines);
    } else {
        vector_deinit(&code->lines);
        vector_deinit(&code->files);
    }
}

/** Against the specification, but as V8 and perf have it: .eh_frame comes before its index. */
static void add_unwinding(struct jit_code *code, struct cursor body)
{
    uint64_t size = cursor_u64(&body);
    uint64_t index_size = cursor_u64(&body);
    cursor_u64(&body); // how much of it is mapped
    struct span eh_frame = cursor_span(&body, size - MIN(size, index_size));
    if (eh_frame.size)
        vector_append(&code->eh_frame, eh_frame.data, eh_frame.size);
    uint64_t code_size = code->avmas.end - code->avmas.start;
    code->eh_frame_avma = code->avmas.end + -code_size % 8;
}

static void place(struct jit_parser *parser, struct jit_code *code, uint64_t time)
{
    code->placed_after = parser->has_times ? time : parser->written_after;
    code->placed_at = time;
    code->valid_from = parser->has_times ? time : 0;
    jit_space_place(parser->space, code);
}

static void parse_load(struct jit_parser *parser, struct cursor body, uint64_t time)
{
    struct cursor lines = take_pending(&parser->next_lines);
    struct cursor unwinding = take_pending(&parser->next_unwinding);
    cursor_skip(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid, vma
    uint64_t avma = cursor_u64(&body);
    uint64_t size = cursor_u64(&body);
    cursor_u64(&body); // the code's number
    const char *name = cursor_string(&body);

    struct jit_code *code = jit_code_create();
    if (!body.failed && jit_code_describe(code, avma, size, name)) {
        add_lines(code, lines, parser->line_skew);
        add_unwinding(code, unwinding);
        place(parser, code, time);
    } else {
        jit_parser_skip(parser, "a record that loads code makes no sense");
    }
    jit_code_release(code);
}

static void parse_move(struct jit_parser *parser, struct cursor body, uint64_t time)
{
    cursor_skip(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid, vma
    uint64_t from = cursor_u64(&body);
    uint64_t to = cursor_u64(&body);
    uint64_t size = cursor_u64(&body);
    if (body.failed || size > JIT_CODE_MAX_SIZE || to > UINT64_MAX - JIT_CODE_MAX_SIZE) {
        jit_parser_skip(parser, "a record that moves code makes no sense");
        return;
    }
    const struct jit_code *code = jit_space_find(parser->space, from, UINT64_MAX);
    if (!code || code->avmas.start != from) {
        jit_space_clear(parser->space, (struct address_range){ to, to + size }, time);
        return;
    }
    struct jit_code *moved = jit_code_moved(code, to);
    jit_space_clear(parser->space, code->avmas, time);
    place(parser, moved, time);
    jit_code_release(moved);
}

static void keep_for_next_load(struct byte_vector *pending, struct cursor body)
{
    pending->count = 0;
    vector_append(pending, body.at, cursor_left(&body));
}

static bool give_up(struct jit_parser *parser, const char *damage)
{
    jit_parser_skip(parser, damage);
    parser->lost = true;
    return false;
}

static bool take_header(struct jit_parser *parser, struct cursor *file)
{
    if (cursor_left(file) < HEADER_SIZE)
        return false;
    struct cursor header = *file;
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); // the version
    uint32_t size = cursor_u32(&header);
    if (magic != MAGIC || size < HEADER_SIZE || size > 4 * KIB)
        return give_up(parser, "it doesn't start as a jitdump file does");
    cursor_u32(&header); // the machine
    parser->line_skew = cursor_u32(&header) == V8_MARK ? V8_LINE_SKEW : 0;
    cursor_skip(&header, sizeof(uint32_t) + sizeof(uint64_t)); // pid, time
    parser->has_times = !(cursor_u64(&header) & FLAG_TIMES_ARE_CYCLES);
    cursor_skip(file, size);
    parser->header_seen = !file->failed;
    return parser->header_seen;
}

static bool take_record(struct jit_parser *parser, struct cursor *file)
{
    uint32_t type = cursor_u32(file);
    uint32_t size = cursor_u32(file);
    uint64_t time = cursor_u64(file);
    if (file->failed)
        return false;
    if (size < RECORD_PREFIX_SIZE || size > JIT_CODE_MAX_SIZE + MIB)
        return give_up(parser, "a record has an impossible size");
    struct cursor body = cursor_split(file, size - RECORD_PREFIX_SIZE);
    if (body.failed)
        return false;

    if (!parser->has_times)
        time = parser->written_by;
    if (type == RECORD_LOAD)
        parse_load(parser, body, time);
    else if (type == RECORD_MOVE)
        parse_move(parser, body, time);
    else if (type == RECORD_LINES)
        keep_for_next_load(&parser->next_lines, body);
    else if (type == RECORD_UNWINDING)
        keep_for_next_load(&parser->next_unwinding, body);
    return true;
}

size_t jit_parse_dump(struct jit_parser *parser, struct span bytes)
{
    struct cursor file = cursor_over(bytes);
    size_t taken = 0;
    while (parser->header_seen ? take_record(parser, &file) : take_header(parser, &file))
        taken = bytes.size - cursor_left(&file);
    return taken;
}
