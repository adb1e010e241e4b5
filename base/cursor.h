// The one way to read untrusted bytes. Integers are little-endian.
//
// Failure is sticky: a read past the end yields 0, empties the cursor and sets `failed`. So a
// parser reads a whole record and checks once, and a loop on cursor_left() always ends.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sps needs a little-endian machine");

/** Borrowed bytes. */
struct span {
    const uint8_t *data;
    size_t size;
};

/** Starts to load its first `most` bytes into the processor's cache. */
ALWAYS_INLINE void span_prefetch(struct span bytes, size_t most)
{
    for (size_t offset = 0; offset < MIN(bytes.size, most); offset += CACHE_LINE)
        __builtin_prefetch(bytes.data + offset);
}

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(struct span span)
{
    return (struct cursor){ .at = span.data, .end = span.data ? span.data + span.size : NULL };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/** Takes the next `size` bytes; none on failure. */
static inline struct span cursor_span(struct cursor *cursor, uint64_t size)
{
    struct span span = { cursor->at, 0 };
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
    } else if (size) {
        span.size = size;
        cursor->at += size;
    }
    return span;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_span(cursor, size);
}

/** Takes the next `size` bytes as a cursor that cannot see past them. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    struct cursor child = cursor_over(cursor_span(cursor, size));
    child.failed = cursor->failed;
    return child;
}

/** A cursor from `offset` to the end of `span`. */
static inline struct cursor cursor_at(struct span span, uint64_t offset)
{
    struct cursor cursor = cursor_over(span);
    cursor_skip(&cursor, offset);
    return cursor;
}

/** An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (UNLIKELY(size > cursor_left(cursor) || !cursor->at)) {
        cursor_fail(cursor);
    } else {
        memcpy(&value, cursor->at, size);
        cursor->at += size;
    }
    return value;
}

/** A signed integer of 1 to 8 bytes. */
static inline int64_t cursor_int(struct cursor *cursor, size_t size)
{
    unsigned unused_bits = 64 - 8 * (unsigned)size;
    return (int64_t)(cursor_uint(cursor, size) << unused_bits) >> unused_bits;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    if (LIKELY(cursor->at != cursor->end && *cursor->at < 0x80))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at != cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_uleb(cursor);
    size_t bits = 7 * (left - cursor_left(cursor));
    if (bits == 0 || bits >= 64)
        return (int64_t)value;
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/** A string that ends in NUL; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    const uint8_t *nul = cursor_left(cursor) ? memchr(start, 0, cursor_left(cursor)) : NULL;
    if (!nul) {
        cursor_fail(cursor);
        return "";
    }
    cursor->at = nul + 1;
    return (const char *)start;
}
