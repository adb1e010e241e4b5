// Allocation that never returns NULL. Bound a size that comes from a file or a target first.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "base/macros.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *memory, size_t count, size_t size);
ALLOCATES void *xmemdup(const void *memory, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xstrndup(const char *text, size_t length);
ALLOCATES char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
ALLOCATES char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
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
