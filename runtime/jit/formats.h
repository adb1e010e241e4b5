// The parsers behind jit_reader.h. Each takes whole entries from the start of `bytes`, and returns
// how many bytes it took.
#pragma once

#include "runtime/jit/space.h"

/** Zeroed at the start of a file, but for `space`. */
struct jit_parser {
    struct jit_space *space;
    /** The time for entries that have none. */
    uint64_t now;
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
