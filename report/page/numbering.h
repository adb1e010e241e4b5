// Only the paths, names and threads that are used go into a page, so they get new numbers.
#pragma once

#include "profile/query/paths/paths.h"
#include "report/export/compact_json.h"

/** Numbers ids in the order in which they are first used. A zeroed one is empty. */
struct numbering {
    struct u32_vector ids;
    /** By id: its number plus one. */
    struct u32_vector numbers;
};

uint32_t number_of(struct numbering *numbering, uint32_t id);
void numbering_deinit(struct numbering *numbering);

/** Writes the `used` paths and their callers as web/paths.js reads them. It marks those too. */
void put_paths(yajl_gen json, const struct paths *paths, bool *used, struct numbering *path_numbers,
               struct numbering *name_numbers);
