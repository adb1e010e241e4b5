#include "ring/ring.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"

int ring_map(struct ring *ring, int fd, size_t size)
{
    // Only in a writable mapping does the kernel heed the tail, and not overwrite unread records.
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    *ring = (struct ring){ .control = (void *)memory, .data = memory + page, .size = size };
    return 0;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    free(ring->unwrapped);
    *ring = (struct ring){ 0 };
}

void ring_refresh(struct ring *ring)
{
    if (!ring->control)
        return;
    // Acquire: no record is read before the head that covers it.
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    if (head != ring->head)
        ring->may_have_overflowed = head - ring->tail_at_refresh + UINT16_MAX >= ring->size;
    ring->head = head;
    ring->tail_at_refresh = ring->tail;
}

static void give_back(struct ring *ring, uint64_t size)
{
    // Release: the bytes have been read before the kernel may write over them.
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

struct span ring_peek(struct ring *ring)
{
    uint64_t filled = ring->head - ring->tail;
    if (!filled)
        return (struct span){ 0 };

    // Sizes are multiples of 8, so a header never wraps.
    size_t offset = ring->tail & (ring->size - 1);
    struct perf_event_header header;
    memcpy(&header, ring->data + offset, sizeof header);
    if (UNLIKELY(!header.size || header.size % 8 || header.size > MIN(filled, ring->size))) {
        give_back(ring, filled); // the next boundary that is known is the head
        return (struct span){ 0 };
    }

    size_t before_end = ring->size - offset;
    if (header.size <= before_end)
        return (struct span){ ring->data + offset, header.size };
    if (!ring->unwrapped)
        ring->unwrapped = xmalloc(UINT16_MAX);
    memcpy(ring->unwrapped, ring->data + offset, before_end);
    memcpy(ring->unwrapped + before_end, ring->data, header.size - before_end);
    return (struct span){ ring->unwrapped, header.size };
}

void ring_consume(struct ring *ring, struct span record)
{
    give_back(ring, record.size);
}
