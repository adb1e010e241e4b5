// The reader's end of a perf event's ring: the kernel appends records, one thread takes them.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

struct ring {
    /** NULL while unmapped. */
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    /** A power of two. */
    size_t size;
    /** Bytes written as of the last ring_refresh(), and bytes taken. They never wrap. */
    uint64_t head;
    uint64_t tail;
    /** The kernel may have found no room after it wrote the last record up to `head`. */
    bool may_have_overflowed;
    uint64_t tail_at_refresh;
    /** Holds the one record that wraps around the end. */
    uint8_t *unwrapped;
};

/** `size` is a power of two and at least a page; one more page is locked. Returns 0 or an errno. */
MUST_CHECK int ring_map(struct ring *ring, int fd, size_t size);
/** Accepts a zeroed ring. */
void ring_unmap(struct ring *ring);

/** Lets ring_peek() see all that was written until now. */
void ring_refresh(struct ring *ring);
/** The oldest record, header included, or no bytes. They stay valid until ring_consume(). */
struct span ring_peek(struct ring *ring);
/** Gives the room of the record that was peeked back to the kernel. */
void ring_consume(struct ring *ring, struct span record);
