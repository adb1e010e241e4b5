// Where in the source an address comes from.
#pragma once

#include "base/vector.h"

struct source_place {
    /** Demangled and in full. */
    const char *function;
    /** NULL and 0 where unknown. */
    const char *file;
    uint32_t line;
    /** As in struct profile_place: 0 unless it is a label. */
    uint32_t label_site;
    /** As in struct profile_function: NULL and 0 unless another function may have its name. */
    const char *declaring_file;
    uint64_t start_svma;
};

static inline uint32_t label_site_of(uint64_t svma)
{
    return (uint32_t)svma ?: 1;
}

/** `near_svma` is any address in the same function. */
static inline uint64_t label_site_svma(uint32_t site, uint64_t near_svma)
{
    return near_svma + (uint64_t)(int32_t)(site - (uint32_t)near_svma);
}

struct source_places {
    VECTOR_FIELDS(struct source_place);
};
