#include "source/system/remote_memory.h"

#include <errno.h>

bool remote_is_gone(pid_t tid)
{
    return !system_read_memory(tid, 0, &(char){ 0 }, 1) && errno == ESRCH;
}

struct span remote_cache_read(struct remote_cache *cache, pid_t tid, uint32_t generation,
                              uint64_t avma)
{
    uint64_t offset = avma % REMOTE_PAGE_SIZE;
    struct remote_page *page = &cache->pages[avma / REMOTE_PAGE_SIZE % REMOTE_PAGE_COUNT];
    if (page->generation != generation || page->avma != avma - offset) {
        page->generation = generation;
        page->avma = avma - offset;
        page->size = (uint32_t)system_read_memory(tid, page->avma, page->bytes, sizeof page->bytes);
    }
    return (struct span){ page->bytes + offset, offset < page->size ? page->size - offset : 0 };
}
