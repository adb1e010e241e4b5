// The allocator that the program would have had without us.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/address.h"

struct allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*reallocarray)(void *block, size_t count, size_t size);
    int (*posix_memalign)(void **ret, size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
    char *(*strdup)(const char *text);
    char *(*strndup)(const char *text, size_t size);
    void *(*mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
    int (*munmap)(void *address, size_t size);
    void *(*mremap)(void *address, size_t size, size_t new_size, int flags, ...);
};

/** Until find_allocator(), only `free` can be called. */
extern struct allocator real __attribute__((visibility("hidden")));

/** Returns false only to the search itself, if that allocates: it can do without. */
bool find_allocator(void);

/**
 * Whether code is ours, or that of an allocator other than libc's. What that asks for is not the
 * program's: it is the memory behind the blocks, or a block that has been counted already.
 */
bool is_within_allocator(const void *code);

extern struct address_range loader_code __attribute__((visibility("hidden")));

static inline bool is_within_loader(const void *code)
{
    return range_contains(loader_code, (uintptr_t)code);
}

/** Keeps what the loader allocates for us, on this thread, out of the profile. */
void set_searching(bool is_on);
