// What lowers the trust in a profile, each with its remedy.
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "base/vector.h"

struct warning {
    char *cause;
    /** "" where nothing can be done. */
    char *advice;
    /** Even a brief list has it: it may be what tells why the end is missing. */
    bool is_vital;
};

struct warnings {
    VECTOR_FIELDS(struct warning);
};

void warnings_deinit(struct warnings *warnings);
void warnings_add(struct warnings *warnings, const char *advice, const char *format, ...)
    PRINTF_LIKE(3, 4);
