#include "libsps/heap/allocator.h"

#include <errno.h>
#include <link.h>

#include "libsps/heap/writer.h"
#include "libsps/preloaded.h"

static void free_at_first(void *block)
{
    if (find_allocator())
        real.free(block);
}

struct allocator real = { .free = free_at_first };

static _Atomic bool is_found;
static struct address_range allocator_code, own_code;
struct address_range loader_code;
static _Thread_local bool is_searching;

/** `data` is a range that starts at an address of code, and becomes all of that segment. */
static int widen_to_segment(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct address_range *code = data;
    for (const ElfW(Phdr) *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++) {
        uint64_t start = module->dlpi_addr + at->p_vaddr;
        if (at->p_type == PT_LOAD && code->start - start < at->p_memsz) {
            *code = (struct address_range){ start, start + at->p_memsz };
            return true;
        }
    }
    return false;
}

static struct address_range segment_of(const void *code)
{
    struct address_range range = { (uintptr_t)code, (uintptr_t)code };
    dl_iterate_phdr(widen_to_segment, &range);
    return range;
}

#define FIND(name) real.name = dlsym(RTLD_NEXT, #name)

// libc has all of these. A search that failed would allocate, perhaps under the allocator's lock.
bool find_allocator(void)
{
    if (LIKELY(is_found) || is_searching)
        return is_found;
    int saved_errno = errno;
    is_searching = true;
    FIND(malloc), FIND(free), FIND(calloc), FIND(realloc), FIND(reallocarray);
    FIND(posix_memalign), FIND(aligned_alloc), FIND(memalign), FIND(valloc), FIND(pvalloc);
    FIND(strdup), FIND(strndup), FIND(mmap), FIND(munmap), FIND(mremap);
    if (!is_sanitized()) {
        own_code = segment_of(find_allocator);
        loader_code = segment_of(dlsym(RTLD_NEXT, "__tls_get_addr"));
        allocator_code = segment_of(real.malloc);
        if (range_contains(allocator_code, (uintptr_t)dlsym(RTLD_NEXT, "gnu_get_libc_version")))
            allocator_code.end = allocator_code.start;
    }
    is_searching = false;
    errno = saved_errno;
    is_found = true;
    return true;
}

bool is_within_allocator(const void *code)
{
    return range_contains(allocator_code, (uintptr_t)code) ||
           range_contains(own_code, (uintptr_t)code) || is_searching;
}

void set_searching(bool is_on)
{
    is_searching = is_on;
}
