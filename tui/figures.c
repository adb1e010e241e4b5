#include "tui/figures.h"

enum {
    USUAL_SCREEN = 80,
    ROOMY_SCREEN = 100
};

struct layout function_layout(const struct query *query, enum hotspot_order first)
{
    bool by_total = first == BY_TOTAL, has_calls = query_has_call_counts(query);
    struct layout layout = { { by_total ? COLUMN_TOTAL_SHARE : COLUMN_SELF_SHARE,
                               by_total ? COLUMN_TOTAL_WEIGHT : COLUMN_SELF_WEIGHT } };
    if (has_calls && COLS < ROOMY_SCREEN)
        layout_add(&layout, by_total ? COLUMN_SELF_TIME : COLUMN_TOTAL_TIME);
    else
        layout_add(&layout, by_total ? COLUMN_SELF_SHARE : COLUMN_TOTAL_SHARE);
    if (!has_calls)
        return layout;
    if (COLS >= ROOMY_SCREEN)
        layout_add(&layout, by_total ? COLUMN_SELF_WEIGHT : COLUMN_TOTAL_WEIGHT);
    layout_add(&layout, COLUMN_CALLS);
    if (COLS >= USUAL_SCREEN) {
        layout_add(&layout, COLUMN_MEAN);
        layout_add(&layout, COLUMN_LONGEST);
    }
    return layout;
}

int layout_screen_width(struct layout layout)
{
    int width = 0;
    for_each_column (id, layout)
        width += all_columns[*id].screen_width;
    return width;
}

void pen_sorted_headings(struct pen *pen, const struct query *query, struct layout layout,
                         enum hotspot_order order, const char *mark)
{
    for_each_column (id, layout)
        pen_put(pen, STYLE_PLAIN, "%*s%s", all_columns[*id].screen_width - 1,
                column_heading(*id, &query->measure), all_columns[*id].order == order ? mark : " ");
}

void pen_headings(struct pen *pen, const struct query *query, struct layout layout)
{
    pen_sorted_headings(pen, query, layout, BY_SELF, " ");
}

void pen_in_column(struct pen *pen, enum column_id id, enum style style, const char *text)
{
    pen_put(pen, style, "%*s ", all_columns[id].screen_width - 1, text);
}

void pen_cell(struct pen *pen, enum column_id id, struct cell cell)
{
    static const enum style styles[] = {
        [HEAT_NONE] = STYLE_FAINT,
        [HEAT_LOW] = STYLE_PLAIN,
        [HEAT_MEDIUM] = STYLE_WARM,
        [HEAT_HIGH] = STYLE_HOT,
    };
    pen_in_column(pen, id, styles[cell.heat], cell.text.text);
}

void pen_figures(struct pen *pen, const struct query *query, struct layout layout,
                 struct figures row)
{
    for_each_column (id, layout)
        pen_cell(pen, *id, column_cell(*id, query, all_columns[*id].figure(&row)));
}
