// The classes and functions of a source file. Before 3.11, code doesn't know its qualified name.
#pragma once

#include "base/alloc.h"
#include "base/vector.h"

/** In the order in which they begin. A zeroed one is empty. */
struct python_outline {
    VECTOR_FIELDS(struct python_scope);
};

void python_outline_read(struct python_outline *outline, const char *source);
void python_outline_deinit(struct python_outline *outline);

/** As __qualname__, for the code that begins at `line`. Just `name` if the source has no such. */
ALLOCATES char *python_outline_qualify(const struct python_outline *outline, const char *name,
                                       uint32_t line);
