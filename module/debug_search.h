// The debug files, unstripped binaries and Breakpad symbols that a user pointed at, by build id.
#pragma once

#include "base/build_id.h"
#include "base/error.h"

struct debug_search;

struct debug_search *debug_search_create(void);
void debug_search_destroy(struct debug_search *search);
DEFINE_GUARD(debug_search)

/** Adds a file, or every file at any depth in a folder. Names and layout don't matter. */
MUST_CHECK struct error *debug_search_add(struct debug_search *search, const char *path);
/** Its files are looked up by debug_search_in_cache() alone, and the folder need not exist. */
void debug_search_use_perf_cache(struct debug_search *search, const char *folder);

/**
 * Where perf's cache would have the `part` of a build: "elf", "vdso" or "debug". The caller frees
 * it. NULL if `search` is, or has no such cache.
 */
char *debug_search_in_cache(const struct debug_search *search, const struct build_id *id,
                            const char *part);

enum debug_content {
    DEBUG_CODE = 1 << 0,
    DEBUG_SYMTAB = 1 << 1,
    DEBUG_DWARF = 1 << 2,
    DEBUG_BREAKPAD = 1 << 3,
};

// These give a path that lives as long as `search`, or NULL. `search` may be NULL.

/** Of the files with this id and any of the `wanted` content, the one that tells most. */
const char *debug_search_by_id(const struct debug_search *search, const struct build_id *id,
                               unsigned wanted);
/** The next file, from `*position` on, whose name is the last part of `path`. Start at 0. */
const char *debug_search_by_name(const struct debug_search *search, const char *path,
                                 size_t *position);
