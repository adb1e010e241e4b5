// Text from a profiled program or a file, and how to show it safely. The encoding is that of
// LC_CTYPE.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/vector.h"

/** Borrowed strings. */
struct text_vector {
    VECTOR_FIELDS(const char *);
};

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/** The length of `prefix` if `text` starts with it, or else 0. */
static inline size_t prefix_length(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? strlen(prefix) : 0;
}

/** Some editors put it at the start of a file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/**
 * A copy that can't move a cursor, end a line or turn the text around: each byte of such a
 * character, and each byte that is no text, becomes "\xNN".
 */
ALLOCATES char *text_inert(const char *text);
/** Likewise, but the ASCII characters in `spared` stay. */
ALLOCATES char *text_inert_but(const char *text, const char *spared);
/** Writes text_inert(text). */
void text_print(FILE *out, const char *text);
/** Formats, and writes the result as inert text and then a newline. */
void text_print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/** Appends to `*text`, which is on the heap; after `separator`, unless `*text` is empty. */
void text_append(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3, 4);

/** The columns that inert text takes on a terminal. */
size_t text_width(const char *inert);
/** How many bytes from the start of inert text fit in `columns`. */
size_t text_prefix(const char *inert, size_t columns);
/** Inert text of at most `columns`. What is too long loses its middle to "..". */
ALLOCATES char *text_fit(const char *text, size_t columns);

/** `size`, less the bytes of a last UTF-8 character that runs on past it. */
size_t text_cut_utf8(const char *text, size_t size);

/** False if the user has set NO_COLOR. */
bool colour_is_wanted(void);
