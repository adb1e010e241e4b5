// Source lines by the weight of the samples that end on them.
#pragma once

#include "profile/query/query.h"

struct hot_line {
    name_id name;
    /** Both 0 for all of a function's code that has no line. */
    string_id file;
    uint32_t line;
    uint64_t self;
};

struct hot_lines {
    VECTOR_FIELDS(struct hot_line);
};

/** Replaces the content of `ret`, the heaviest first. Inlined code counts in its own file. */
void query_lines(struct query *query, struct hot_lines *ret);
