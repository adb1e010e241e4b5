// The C functions that allocate. A call that is not sampled goes on by a jump, and leaves no frame.
#include <errno.h>
#include <malloc.h>

#include "libsps/heap/allocator.h"
#include "libsps/heap/sampling.h"
#include "libsps/heap/writer.h"
#include "libsps/preloaded.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define CALLER __builtin_return_address(0)
#define SLOW static __attribute__((noinline))
#define SPREAD(...) __VA_ARGS__

/** A thread has no bytes left until sample_block() has run, so by then `real` is found. */
#define DEFINE_SAMPLING(name, parameters, arguments, bytes)                                        \
    SLOW void *sample_##name(SPREAD parameters, const void *caller)                                \
    {                                                                                              \
        void *block = find_allocator() ? real.name arguments : NULL;                               \
        sample_block(HEAP_ALLOCATE, block, bytes, caller);                                         \
        return block;                                                                              \
    }

#define DEFINE_ALLOCATING(name, parameters, arguments, bytes)                                      \
    DEFINE_SAMPLING(name, parameters, arguments, bytes)                                            \
    EXPORTED void *name parameters                                                                 \
    {                                                                                              \
        return passes_unsampled(bytes) ? real.name arguments                                       \
                                       : sample_##name(SPREAD arguments, CALLER);                  \
    }

DEFINE_ALLOCATING(malloc, (size_t size), (size), size)
DEFINE_ALLOCATING(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_ALLOCATING(memalign, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_ALLOCATING(valloc, (size_t size), (size), size)
DEFINE_ALLOCATING(pvalloc, (size_t size), (size), size)

DEFINE_SAMPLING(calloc, (size_t count, size_t size), (count, size), (count * size))

/**
 * The loader calls it for each library that it maps, and with pairs of words for each thread. A
 * stand-in for dlopen() would change where that searches.
 */
EXPORTED void *calloc(size_t count, size_t size)
{
    if (UNLIKELY(is_within_loader(CALLER)) && size != 2 * sizeof(void *))
        writer_note_new_code();
    return passes_unsampled(count * size) ? real.calloc(count, size)
                                          : sample_calloc(count, size, CALLER);
}

EXPORTED int posix_memalign(void **ret, size_t alignment, size_t size)
{
    if (passes_unsampled(size))
        return real.posix_memalign(ret, alignment, size);
    int number = find_allocator() ? real.posix_memalign(ret, alignment, size) : ENOMEM;
    if (!number)
        sample_block(HEAP_ALLOCATE, *ret, size, CALLER);
    return number;
}

SLOW void free_sampled(void *block)
{
    tell_of_free(block);
    real.free(block);
}

EXPORTED void free(void *block)
{
    if (may_be_sampled(block))
        free_sampled(block);
    else
        real.free(block);
}

/** The free is told once it is sure, but with a time before another thread can get the block. */
SLOW void *resize(void *block, size_t size, const void *caller)
{
    if (!find_allocator())
        return NULL;
    uint64_t freed_at = may_be_sampled(block) && forget_block(block) ? clock_now() : 0;
    void *resized = real.realloc(block, size);
    if (freed_at && !resized && size)
        remember_block(block);
    else if (freed_at)
        writer_tell((struct heap_entry){
            .time = freed_at, .address = (uintptr_t)block, .action = HEAP_FREE });
    if (!passes_unsampled(size))
        sample_block(HEAP_ALLOCATE, resized, size, caller);
    return resized;
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!may_be_sampled(block) && passes_unsampled(size))
        return real.realloc(block, size);
    return resize(block, size, CALLER);
}

// libc's own versions of the next three call the functions above. An allocator's would not.

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    size_t bytes;
    find_allocator();
    if (!is_within_allocator(real.reallocarray) || __builtin_mul_overflow(count, size, &bytes))
        return real.reallocarray(block, count, size);
    return resize(block, bytes, CALLER);
}

static char *sample_text(char *copy, const void *caller)
{
    if (copy && !passes_unsampled(strlen(copy) + 1))
        sample_block(HEAP_ALLOCATE, copy, strlen(copy) + 1, caller);
    return copy;
}

EXPORTED char *strdup(const char *text)
{
    find_allocator();
    if (!is_within_allocator(real.strdup))
        return real.strdup(text);
    return sample_text(real.strdup(text), CALLER);
}

EXPORTED char *strndup(const char *text, size_t size)
{
    find_allocator();
    if (!is_within_allocator(real.strndup))
        return real.strndup(text, size);
    return sample_text(real.strndup(text, size), CALLER);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
