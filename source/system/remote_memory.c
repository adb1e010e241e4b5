#include "source/system/remote_memory.h"

#include <errno.h>
#include <sys/uio.h>

size_t remote_read(pid_t tid, uint64_t avma, void *buffer, size_t size)
{
    struct iovec ours = { buffer, size };
    struct iovec theirs = { (void *)avma, size }; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

bool remote_is_gone(pid_t tid)
{
    return !remote_read(tid, 0, &(char){ 0 }, 1) && errno == ESRCH;
}

struct span remote_cache_read(struct remote_cache *cache, pid_t tid, uint32_t generation,
                              uint64_t avma)
{
    uint64_t offset = avma % REMOTE_PAGE_SIZE;
    struct remote_page *page = &cache->pages[avma / REMOTE_PAGE_SIZE % REMOTE_PAGE_COUNT];
    if (page->generation != generation || page->avma != avma - offset) {
        page->generation = generation;
        page->avma = avma - offset;
        page->size = (uint32_t)remote_read(tid, page->avma, page->bytes, sizeof page->bytes);
    }
    return (struct span){ page->bytes + offset, offset < page->size ? page->size - offset : 0 };
}
