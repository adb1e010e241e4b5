// Source lines by the weight of the samples that end on them, or pass through them.
#pragma once

#include "profile/query/tables/columns.h"

struct hot_line {
    name_id name;
    /** Both 0 for all of a function's code that has no line. */
    string_id file;
    uint32_t line;
    struct weights weights;
    /** Where `self` has waits: the state of the heaviest, such as "[blocked: read]". */
    name_id wait;
};

struct hot_lines {
    VECTOR_FIELDS(struct hot_line);
};

/**
 * Replaces the content of `ret`, the heaviest first. Inlined code counts in its own file. A wait is
 * the self time of the innermost line of the program's own code, or else of any code.
 */
void query_lines(struct query *query, enum hotspot_order order, struct hot_lines *ret);
