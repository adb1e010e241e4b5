// A ring in a memory file, for a test that plays the kernel.
#pragma once

#include <sys/mman.h>

#include "ring/ring.h"
#include "tests/test.h"

static inline struct ring memory_ring_create(size_t size)
{
    SCOPED(fd_guard) int fd = memfd_create("ring", 0);
    assert_int_equal(ftruncate(fd, getpagesize() + (off_t)size), 0);
    struct ring ring;
    assert_int_equal(ring_map(&ring, fd, size), 0);
    return ring;
}

/** Returns false if there is no room. */
static inline bool memory_ring_write(const struct ring *ring, struct span record)
{
    uint64_t head = ring->control->data_head;
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
    if (head + record.size - tail >= ring->size)
        return false;
    for (size_t i = 0; i < record.size; i++)
        ((uint8_t *)ring->data)[(head + i) & (ring->size - 1)] = record.data[i];
    __atomic_store_n(&ring->control->data_head, head + record.size, __ATOMIC_RELEASE);
    return true;
}
