// Reads a running process's memory through a small cache of pages.
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "source/system/system.h"

#define REMOTE_PAGE_SIZE 4096
/** A cached page runs on by this much, so that no word or instruction is split between two. */
#define REMOTE_PAGE_OVERLAP 16
#define REMOTE_PAGE_COUNT 64

/** Start with a zeroed one. */
struct remote_cache {
    struct remote_page {
        uint64_t avma;
        uint32_t generation;
        uint32_t size;
        uint8_t bytes[REMOTE_PAGE_SIZE + REMOTE_PAGE_OVERLAP];
    } pages[REMOTE_PAGE_COUNT];
};

/** Whether the thread has exited, reaped or not. */
bool remote_is_gone(pid_t tid);

/**
 * The bytes from `avma` to the end of its page, as they were when first asked for under
 * `generation`, which is not 0 and stands for one process. Valid until the next call.
 */
struct span remote_cache_read(struct remote_cache *cache, pid_t tid, uint32_t generation,
                              uint64_t avma);

/**
 * How many of the `size` bytes from `avma` on lie in pages that the process has used. To read any
 * other would map it, and might wait for a disk or for the process's own handler of faults.
 */
size_t remote_used_bytes(pid_t tid, uint64_t avma, size_t size);
