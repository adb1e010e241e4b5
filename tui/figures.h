// The columns of numbers at the start of a row. A trace has more, as far as there is room.
#pragma once

#include "profile/query/tables/hotspots.h"
#include "tui/pen.h"

enum figure {
    NO_FIGURE,
    SELF_SHARE,
    SELF_WEIGHT,
    TOTAL_SHARE,
    TOTAL_WEIGHT,
    CALL_COUNT,
    MEAN_TIME,
    LONGEST_TIME,
    FIGURE_COUNT
};

struct figures {
    /** They end with NO_FIGURE. */
    enum figure columns[FIGURE_COUNT];
};

/** For a screen whose rows go by their self weight, or by their total. */
struct figures figures_for(const struct profile *profile, enum hotspot_order first);
int figures_width(struct figures figures);

/** `mark` goes after the column that `order` sorts by; it may be NULL. */
void pen_figure_titles(struct pen *pen, const struct profile *profile, struct figures figures,
                       enum hotspot_order order, const char *mark);
void pen_figures(struct pen *pen, const struct query *query, struct figures figures,
                 struct weights weights, struct call_stats calls);
