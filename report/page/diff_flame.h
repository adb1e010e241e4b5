// What changed between two profiles, as one flame graph.
#pragma once

#include <stdio.h>

#include "profile/query/tables/diff.h"

struct diff_picture {
    struct diff *diff;
    const char *old_path;
    const char *new_path;
    double least_share;
    /** HTML around the SVG. */
    bool in_page;
};

/**
 * Each stack is as wide as the larger of its two weights, so one that has vanished keeps its
 * place. A box's colour is the change of its total.
 */
void diff_picture_write(const struct diff_picture *picture, FILE *out);
