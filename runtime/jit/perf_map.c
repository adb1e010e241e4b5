// Lines of "START SIZE NAME", with both numbers in hex.
#include "base/cleanup.h"
#include "runtime/jit/formats.h"
#include "symbols/common/fields.h"

#define LONGEST_LINE MIB

static void parse_line(struct jit_parser *parser, struct cursor line, uint64_t written_after)
{
    uint64_t avma = take_number(&line, 16);
    uint64_t size = take_number(&line, 16);
    SCOPED(free_guard) char *name = take_rest(&line);
    struct jit_code *code = jit_code_create();
    code->placed_after = written_after;
    code->placed_at = parser->written_by;
    if (!line.failed && jit_code_describe(code, avma, size, name))
        jit_space_place(parser->space, code);
    else
        jit_parser_skip(parser, "a line is not START SIZE NAME, with both numbers in hex");
    jit_code_release(code);
}

size_t jit_parse_perf_map(struct jit_parser *parser, struct span bytes)
{
    const uint8_t *last_newline = memrchr(bytes.data, '\n', bytes.size);
    if (!last_newline && bytes.size > LONGEST_LINE) {
        parser->lost = true;
        jit_parser_skip(parser, "a line is past the limit of 1 MiB");
        return 0;
    }
    // Until the writer is gone, the rest of the last line may yet come.
    size_t whole = last_newline ? (size_t)(last_newline + 1 - bytes.data) : 0;
    size_t taken = parser->is_at_end ? bytes.size : whole;
    for (struct cursor text = cursor_over(bytes); bytes.size - cursor_left(&text) < taken;) {
        struct cursor line = take_line(&text);
        uint64_t after = cursor_left(&text) ? 0 : parser->last_written_after;
        if (cursor_left(&line))
            parse_line(parser, line, MAX(after, parser->written_after));
    }
    return taken;
}
