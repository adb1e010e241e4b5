#include "source/system/remote_memory.h"

#include <errno.h>
#include <unistd.h>

#include "source/system/procfs.h"

/** In an entry of /proc/PID/pagemap: present, or swapped out. */
#define PAGE_IS_USED (UINT64_C(3) << 62)
/** A guard region, which also counts as swapped out. */
#define PAGE_IS_GUARD (UINT64_C(1) << 58)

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

size_t remote_used_bytes(pid_t tid, uint64_t avma, size_t size)
{
    SCOPED(fd_guard) int fd = procfs_open_for_polling((struct thread_id){ tid, tid }, "pagemap");
    uint64_t page_size = (uint64_t)getpagesize(), page = avma / page_size, entries[64] = { 0 };
    for (bool goes_on = true; goes_on && page * page_size < avma + size;) {
        goes_on = pread(fd, entries, sizeof entries, (off_t)(page * sizeof *entries)) > 0;
        for (size_t i = 0; goes_on && i < ARRAY_SIZE(entries); i++)
            page += goes_on = entries[i] & PAGE_IS_USED && !(entries[i] & PAGE_IS_GUARD);
    }
    return MIN(MAX(page * page_size, avma) - avma, size);
}
