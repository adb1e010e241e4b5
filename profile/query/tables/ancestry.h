// Paths as they read from their last name up: in order, and with a quick way to any caller.
#pragma once

#include "profile/query/paths/paths.h"

/** Each is by path. */
struct ancestry {
    /** Those that end in the same names have neighbouring ranks, and the shortest comes first. */
    uint32_t *ranks;
    /** 1 for a root. */
    uint32_t *depths;
    /** Private: a caller, so spaced that any other is a logarithmic number of steps away. */
    path_id *jumps;
};

void ancestry_init(struct ancestry *ancestry, const struct paths *paths);
void ancestry_deinit(struct ancestry *ancestry);
/** `steps` is at most its depth. */
path_id ancestry_up(const struct ancestry *ancestry, const struct paths *paths, path_id path,
                    uint32_t steps);
