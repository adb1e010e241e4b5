#include "base/error.h"

#include <string.h>

#include "base/alloc.h"

struct error *error_create(const char *format, ...)
{
    struct error *error = xcalloc(1, sizeof *error);
    error->message = FORMAT_ARGUMENTS(format);
    return error;
}

struct error *error_os(int number, const char *format, ...)
{
    SCOPED(free_guard) char *context = FORMAT_ARGUMENTS(format);
    struct error *error = error_create("%s: %s", context, strerror(number));
    error->number = number;
    return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
    SCOPED(free_guard) char *replaced = error->advice;
    error->advice = FORMAT_ARGUMENTS(format);
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    SCOPED(free_guard) char *context = FORMAT_ARGUMENTS(format);
    SCOPED(free_guard) char *cause = error->message;
    error->message = xasprintf("%s: %s", context, cause);
    return error;
}

void error_destroy(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->advice);
    free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_destroy(second);
    return first;
}
