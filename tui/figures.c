#include "tui/figures.h"

enum {
    USUAL_SCREEN = 80,
    ROOMY_SCREEN = 100
};

static const struct {
    const char *title;
    int width;
    enum hotspot_order order;
    /** The share that it stands next to, if that is there. */
    enum figure share;
} looks[FIGURE_COUNT] = {
    [SELF_SHARE] = { "Self", SHARE_COLUMNS, BY_SELF, NO_FIGURE },
    [SELF_WEIGHT] = { "Self", WEIGHT_COLUMNS, BY_SELF, SELF_SHARE },
    [TOTAL_SHARE] = { "Total", SHARE_COLUMNS, BY_TOTAL, NO_FIGURE },
    [TOTAL_WEIGHT] = { "Total", WEIGHT_COLUMNS, BY_TOTAL, TOTAL_SHARE },
    [CALL_COUNT] = { "Calls", CALLS_COLUMNS, BY_CALLS, NO_FIGURE },
    [MEAN_TIME] = { "Mean", WEIGHT_COLUMNS, BY_MEAN, NO_FIGURE },
    [LONGEST_TIME] = { "Longest", WEIGHT_COLUMNS, BY_LONGEST, NO_FIGURE },
};

struct figures figures_for(const struct profile *profile, enum hotspot_order first)
{
    struct figures figures = { { SELF_SHARE, SELF_WEIGHT, TOTAL_SHARE, TOTAL_WEIGHT } };
    if (first == BY_TOTAL)
        figures = (struct figures){ { TOTAL_SHARE, TOTAL_WEIGHT, SELF_SHARE, SELF_WEIGHT } };
    enum figure *next = &figures.columns[3];
    if (!profile_is_trace(profile)) {
        *next = NO_FIGURE;
        return figures;
    }
    if (COLS < ROOMY_SCREEN)
        next[-1] = *next;
    else
        next++;
    *next++ = CALL_COUNT;
    if (COLS >= USUAL_SCREEN) {
        *next++ = MEAN_TIME;
        *next = LONGEST_TIME;
    }
    return figures;
}

int figures_width(struct figures figures)
{
    int width = 0;
    for (const enum figure *figure = figures.columns; *figure; figure++)
        width += looks[*figure].width;
    return width;
}

void pen_figure_titles(struct pen *pen, const struct profile *profile, struct figures figures,
                       enum hotspot_order order, const char *mark)
{
    for (const enum figure *figure = figures.columns; *figure; figure++) {
        bool follows_share = figure > figures.columns && figure[-1] == looks[*figure].share;
        const char *amount = weighs_time(profile) ? "Time" : "Count";
        pen_put(pen, STYLE_PLAIN, "%*s%s", looks[*figure].width - 1,
                follows_share ? amount : looks[*figure].title,
                mark && !follows_share && looks[*figure].order == order ? mark : " ");
    }
}

void pen_figures(struct pen *pen, const struct query *query, struct figures figures,
                 struct weights weights, struct call_stats calls)
{
    const uint64_t values[FIGURE_COUNT] = {
        [SELF_SHARE] = weights.self,    [SELF_WEIGHT] = weights.self,
        [TOTAL_SHARE] = weights.total,  [TOTAL_WEIGHT] = weights.total,
        [MEAN_TIME] = call_mean(calls), [LONGEST_TIME] = calls.longest,
    };
    for (const enum figure *figure = figures.columns; *figure; figure++) {
        if (*figure == CALL_COUNT)
            pen_calls(pen, calls.calls);
        else if (*figure == SELF_SHARE || *figure == TOTAL_SHARE)
            pen_share(pen, values[*figure], query->weight);
        else
            pen_weight(pen, query->profile, values[*figure]);
    }
}
