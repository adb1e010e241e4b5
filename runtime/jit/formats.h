// The parsers behind jit_reader.h. Each takes whole entries from the start of `bytes`, and returns
// how many bytes it took.
#pragma once

#include "runtime/jit/space.h"

/** Zeroed at the start of a file, but for `space`. */
struct jit_parser {
    struct jit_space *space;
    /** For entries that have no time: they were written between these two. */
    uint64_t written_after;
    uint64_t written_by;
    /** The bytes in hand go to the end of the file, whose last entry came after this; else 0. */
    uint64_t last_written_after;
    /** They go to its end, and no more will come. */
    bool is_at_end;
    /** What was wrong with the first entry that had to be skipped, or NULL. */
    const char *damage;
    /** Nothing from here on can be read. */
    bool lost;

    // For jitdump.
    bool header_seen;
    bool has_times;
    /** What the JIT adds to the address of each line. */
    uint64_t line_skew;
    /** The bodies of the records that describe the next code to be loaded. */
    struct byte_vector next_lines;
    struct byte_vector next_unwinding;
};

size_t jit_parse_perf_map(struct jit_parser *parser, struct span bytes);
size_t jit_parse_dump(struct jit_parser *parser, struct span bytes);

static inline void jit_parser_skip(struct jit_parser *parser, const char *damage)
{
    if (!parser->damage)
        parser->damage = damage;
}
