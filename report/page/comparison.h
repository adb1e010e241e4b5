// What changed between two profiles, for the page or for a flame graph.
#pragma once

#include <stdio.h>

#include "profile/query/tables/diff.h"

struct comparison {
    struct diff *diff;
    const char *old_path;
    const char *new_path;
    double least_share;
    /** For the page's table, as in struct report. */
    bool by_total;
    unsigned row_limit;
};

void comparison_write_page(const struct comparison *comparison, FILE *out);
/** A box's colour is the change of its total. */
void comparison_write_svg(const struct comparison *comparison, FILE *out);
