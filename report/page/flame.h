// Draws a tree of paths as a flame graph in SVG. It reads without script; with it, it zooms.
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "profile/query/paths/paths.h"

/** As in CSS's hsl(). */
struct colour {
    double hue;
    double saturation;
    double lightness;
};

struct box {
    struct colour colour;
    /** It is drawn with a dashed edge. */
    bool is_outlined;
    /** What its tooltip says after the name. The drawing frees it. */
    char *figures;
};

struct key {
    const char *caption;
    struct colour colour;
    bool is_outlined;
};

struct flame {
    const struct names *names;
    const struct paths *paths;
    /** By path. None is less than the sum of its children's. */
    const double *widths;
    /** By path, for one run or for two: the totals whose share a search gives. */
    const double *totals[2];
    /** Narrower boxes are left out; 0 for those that could not be seen. */
    double least_share;
    struct box (*box_of)(path_id path, const void *context);
    const void *context;

    char *title;
    /** The lines under the title. */
    VECTOR(char *) captions;
    VECTOR(struct key) legend;
};

/** Rounded, but not to 0: a mean of several runs can be a part of one event. */
static inline uint64_t whole_width(double width)
{
    return width > 0 ? MAX((uint64_t)(2 * width + 1) / 2, 1) : 0;
}

void flame_write(const struct flame *flame, FILE *out);
/** Frees the title, the captions and the legend. */
void flame_deinit(struct flame *flame);
