#include "base/alloc.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void (*out_of_memory)(void);

void on_out_of_memory(void (*die)(void))
{
    out_of_memory = die;
}

void *allocated(void *memory)
{
    if (LIKELY(memory))
        return memory;
    if (out_of_memory)
        out_of_memory();
    abort();
}

void *xmalloc(size_t size)
{
    return allocated(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, MAX(count, 1), size));
}

void *xmemdup(const void *memory, size_t size)
{
    return memcpy(xmalloc(size), memory, size);
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return allocated(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    return FORMAT_ARGUMENTS(format);
}

void xclose_memstream(FILE *stream, char **bytes)
{
    bool has_failed = ferror(stream);
    has_failed |= fclose(stream) != 0;
    *bytes = allocated(has_failed ? NULL : *bytes);
}
