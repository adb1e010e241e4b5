// The samples of one program or library, by address, and its file.
#pragma once

#include "profile/query/query.h"
#include "symbols/module_symbols.h"

struct hit {
    /** For a call, its last byte. */
    uint64_t svma;
    /** 0 for samples of the instruction itself; else the start of the function that it called. */
    uint64_t callee_svma;
    /** A sample of the usual weight counts as 1. */
    double samples;
};

struct hits {
    VECTOR_FIELDS(struct hit);
};

struct binary {
    /** As recorded. */
    const char *path;
    const char *build_id;
    /** It is no library of the system or of a language. */
    bool is_own;
    double samples;
    /** Each is in order of address, with one hit for each. */
    struct hits leaves;
    struct hits calls;
    /** NULL until it is opened. */
    struct module *module;
};

struct binaries {
    VECTOR_FIELDS(struct binary);
};

/** The files in which the query's samples were taken, the heaviest first. Borrows its strings. */
void binaries_init(struct binaries *binaries, struct query *query);
void binaries_deinit(struct binaries *binaries);

/** Fails unless `path` has the file that was recorded. `facts` tell when that was. */
MUST_CHECK struct error *binary_open(struct binary *binary, const char *path,
                                     const struct profile_facts *facts);

/** Those from `range.start` on and before `range.end`. It points into `hits`. */
struct hits hits_within(const struct hits *hits, struct address_range range);

/** Finds the first function with samples from `*svma` on, and moves `*svma` past it. */
bool binary_next_function(const struct binary *binary, uint64_t *svma, struct symbol *ret);

static inline struct address_range symbol_range(struct symbol symbol)
{
    return (struct address_range){ symbol.fields.svma, symbol.fields.svma + symbol.fields.size };
}
