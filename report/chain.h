// Several calls on one line, such as "main > run > (12 more) > parse".
#pragma once

#include "profile/query/tables/call_tree.h"

struct chain_style {
    const struct names *names;
    /** By function id; NULL if all are. Where the names don't all fit, the program's own come
     * first. */
    const bool *is_own;
    enum tree_direction direction;
    /** In columns. A single name is not cut to it. */
    size_t width;
    /** The last name matters more than the first. */
    bool prefers_end;
};

/** `calls` are names, in the order of the direction. The caller frees the text. */
char *describe_chain(const struct chain_style *style, const struct u32_vector *calls);
