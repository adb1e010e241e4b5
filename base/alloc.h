// Allocation that never returns NULL. Bound a size that comes from a file or a target first.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "base/macros.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
/** libiberty has functions of these names too, which would clash in some orders of linking. */
#define OWN_SYMBOL(name) __asm__("sps_" #name)

ALLOCATES void *xmalloc(size_t size) OWN_SYMBOL(xmalloc);
ALLOCATES void *xcalloc(size_t count, size_t size) OWN_SYMBOL(xcalloc);
ALLOCATES void *xreallocarray(void *memory, size_t count, size_t size) OWN_SYMBOL(xreallocarray);
ALLOCATES void *xmemdup(const void *memory, size_t size) OWN_SYMBOL(xmemdup);
ALLOCATES char *xstrdup(const char *text) OWN_SYMBOL(xstrdup);
ALLOCATES char *xstrndup(const char *text, size_t length) OWN_SYMBOL(xstrndup);
ALLOCATES char *xasprintf(const char *format, ...) OWN_SYMBOL(xasprintf) PRINTF_LIKE(1, 2);
ALLOCATES char *xvasprintf(const char *format, va_list arguments) OWN_SYMBOL(xvasprintf)
    PRINTF_LIKE(1, 0);
/** In a variadic function: the text that its `format` and `...` make. The caller frees it. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    ({                                                                                             \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *formatted_ = xvasprintf(format, arguments_);                                         \
        va_end(arguments_);                                                                        \
        formatted_;                                                                                \
    })

/** Closes what open_memstream() gave for `bytes`. That allocates too. */
void xclose_memstream(FILE *stream, char **bytes);

/** Replaces abort() as the end of a program that is out of memory. `die` must not return. */
void on_out_of_memory(void (*die)(void));

/** For the result of a library's own allocation: returns `memory` unless it is NULL. */
ALLOCATES void *allocated(void *memory);
