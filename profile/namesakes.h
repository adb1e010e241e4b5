// Tells apart functions that would show under one name, and finds them again after a rebuild.
#pragma once

#include "profile/profile.h"

/**
 * For each, the least that tells it from the others, such as "util.c" or "main.rs:12"; NULL where
 * nothing is needed. Rows of one function get the same. The caller frees them, and the list.
 */
char **namesake_qualifiers(const struct profile *profile, const struct u32_vector *namesakes);

/** Functions of one name that are all different. */
struct namesakes {
    const struct profile *profile;
    struct u32_vector functions;
};

/** The position in `others`, of another build, of the one at `position` in `own`; or SIZE_MAX. */
size_t namesake_counterpart(const struct namesakes *own, size_t position,
                            const struct namesakes *others);
