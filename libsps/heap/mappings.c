// Anonymous memory that the program maps for itself. Any part of it may be unmapped, so sps is told
// of every such call, and finds the blocks that it hits.
#include <stdarg.h>
#include <sys/mman.h>

#include "libsps/heap/allocator.h"
#include "libsps/heap/sampling.h"
#include "libsps/heap/writer.h"
#include "libsps/preloaded.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static _Atomic bool has_sampled_one;
/** Where anonymous mappings start, for mremap(). A later one may take an earlier one's place. */
static const void *_Atomic anonymous[1 << BUCKET_BITS];

static const void *_Atomic *anonymous_at(const void *address)
{
    return &anonymous[bucket_of(address)];
}

static bool forget_anonymous(const void *address)
{
    return *anonymous_at(address) == address &&
           atomic_compare_exchange_strong(anonymous_at(address), &address, NULL);
}

/** Another thread may get the same addresses as soon as the call is made. */
static uint64_t time_before_call(void)
{
    return has_sampled_one ? clock_now() : 0;
}

static void tell_of_unmapping(uint64_t time, const void *address, size_t size)
{
    size_t page = (size_t)getpagesize();
    if (time)
        writer_tell((struct heap_entry){ .time = time,
                                         .address = (uintptr_t)address,
                                         .size = (size + page - 1) / page * page,
                                         .action = HEAP_UNMAP });
}

static void sample_mapping(const void *address, size_t size, const void *caller)
{
    *anonymous_at(address) = address;
    if (!passes_unsampled(size) && sample_block(HEAP_MAP, address, size, caller))
        has_sampled_one = true;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!find_allocator())
        return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    uint64_t time = flags & MAP_FIXED ? time_before_call() : 0;
    void *mapped = real.mmap(address, size, protection, flags, fd, offset);
    if (mapped == MAP_FAILED)
        return mapped;
    tell_of_unmapping(time, mapped, size);
    forget_anonymous(mapped);
    // Without access, it only reserves addresses.
    if (flags & MAP_ANONYMOUS && protection != PROT_NONE)
        sample_mapping(mapped, size, __builtin_return_address(0));
    return mapped;
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *address, size_t size)
{
    uint64_t time = time_before_call();
    forget_anonymous(address);
    int result =
        find_allocator() ? real.munmap(address, size) : (int)syscall(SYS_munmap, address, size);
    if (!result)
        tell_of_unmapping(time, address, size);
    return result;
}

EXPORTED void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(list, void *) : NULL;
    va_end(list);
    find_allocator();
    uint64_t time = time_before_call();
    bool was_anonymous = forget_anonymous(address);
    void *moved = real.mremap(address, size, new_size, flags, target);
    if (moved == MAP_FAILED && was_anonymous)
        *anonymous_at(address) = address;
    if (moved == MAP_FAILED)
        return moved;
    if (!(flags & MREMAP_DONTUNMAP))
        tell_of_unmapping(time, address, size);
    tell_of_unmapping(flags & MREMAP_FIXED ? time : 0, moved, new_size);
    if (was_anonymous)
        sample_mapping(moved, new_size, __builtin_return_address(0));
    return moved;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
