// Where in the source an address comes from.
#pragma once

#include "base/function_kind.h"
#include "base/vector.h"

/** What tells a function from others of its name, as in struct profile_function. */
struct function_identity {
    enum function_kind kind;
    const char *file;
    uint32_t line;
    uint32_t number;
    uint64_t start_svma;
};

struct source_place {
    /** Demangled and in full. */
    const char *function;
    /** NULL and 0 where unknown. */
    const char *file;
    uint32_t line;
    /** As in struct profile_place: 0 unless it is a label. */
    uint32_t label_site;
    struct function_identity identity;
};

/** Stands for the inlined calls, or the part of a name, past a limit. */
#define PAST_LIMIT "[unknown]"
#define DEEPEST_INLINING 4096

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

/** A place as the compiler knows it. For all but the innermost, that of an inlined call. */
struct compiler_place {
    const char *linkage_name;
    /** The line that declares the function. Each of these is 0 where it is not told. */
    uint32_t first_line;
    uint32_t line;
    /** In LLVM's encoding. 0 in the code of other compilers. */
    uint32_t discriminator;
};

struct compiler_places {
    VECTOR_FIELDS(struct compiler_place);
};
