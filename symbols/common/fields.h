// Lines of text with fields between blanks, as perf maps and Breakpad files have them.
#pragma once

#include "base/alloc.h"
#include "base/cursor.h"

/** Takes a line, and gives it without its end or trailing blanks. */
struct cursor take_line(struct cursor *text);
/** Takes the next field if it is `word`. */
bool take_word(struct cursor *line, const char *word);
/** Takes a number of base 10 or 16; the latter may start with 0x. Anything else fails `line`. */
uint64_t take_number(struct cursor *line, unsigned base);
/** Takes all that is left, without leading blanks. The caller frees it. */
ALLOCATES char *take_rest(struct cursor *line);
