// One path for each source file, however the units that include it have spelled it.
#pragma once

#include "profile/profile.h"

struct source_path {
    char *plain;
    string_id first;
};

struct source_paths {
    VECTOR_FIELDS(struct source_path);
    struct id_index index;
    /** By string: the answer, or 0 until it is asked for. */
    struct u32_vector known;
};

void source_paths_deinit(struct source_paths *paths);
/** The first path that was asked for of those that name the same file as `path`. */
string_id source_paths_first(struct source_paths *paths, const struct profile *profile,
                             string_id path);
