// Where in the source an address comes from.
#pragma once

#include "base/vector.h"

struct source_place {
    /** Demangled and in full. */
    const char *function;
    /** NULL and 0 where unknown. */
    const char *file;
    uint32_t line;
};

struct source_places {
    VECTOR_FIELDS(struct source_place);
};
