// How wide the stacks of two profiles are in one graph.
#pragma once

#include "profile/query/tables/diff.h"

/** Each is by path of the new query. */
struct diff_widths {
    /** The larger of its two self weights, so that a stack that has vanished keeps its place. */
    double *own;
    /** With those of its callees. */
    double *whole;
    /** Its total in each profile, for a run. */
    double *old;
    double *new;
};

void diff_widths_init(struct diff_widths *widths, const struct diff *diff);
void diff_widths_deinit(struct diff_widths *widths);
