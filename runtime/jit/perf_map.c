// Lines of "START SIZE NAME", with both numbers in hex.
#include "base/cleanup.h"
#include "runtime/jit/formats.h"
#include "symbols/common/fields.h"

#define LONGEST_LINE MIB

static void parse_line(struct jit_parser *parser, struct cursor line)
{
    uint64_t avma = take_number(&line, 16);
    uint64_t size = take_number(&line, 16);
    SCOPED(free_guard) char *name = take_rest(&line);
    struct jit_code *code = jit_code_create();
    code->placed_at = parser->now;
    if (!line.failed && jit_code_describe(code, avma, size, name))
        jit_space_place(parser->space, code);
    else
        jit_parser_skip(parser, "a line is not START SIZE NAME, with both numbers in hex");
    jit_code_release(code);
}

size_t jit_parse_perf_map(struct jit_parser *parser, struct span bytes)
{
    const uint8_t *last_newline = memrchr(bytes.data, '\n', bytes.size);
    if (!last_newline) {
        parser->lost = bytes.size > LONGEST_LINE;
        if (parser->lost)
            jit_parser_skip(parser, "a line is past the limit of 1 MiB");
        return 0;
    }
    bytes.size = (size_t)(last_newline + 1 - bytes.data);
    for (struct cursor text = cursor_over(bytes); cursor_left(&text);) {
        struct cursor line = take_line(&text);
        if (cursor_left(&line))
            parse_line(parser, line);
    }
    return bytes.size;
}
