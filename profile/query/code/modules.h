// Binaries by the weight of the samples that end in them, or pass through them.
#pragma once

#include "profile/query/tables/columns.h"

struct hot_module {
    /** That of a state, such as a wait, is its name. It lasts as long as the query. */
    const char *path;
    /** The last part of it. */
    const char *name;
    struct weights weights;
};

struct hot_modules {
    VECTOR_FIELDS(struct hot_module);
};

/** Replaces the content of `ret`. */
void query_modules(struct query *query, enum hotspot_order order, struct hot_modules *ret);
