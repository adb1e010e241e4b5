// The columns of numbers at the start of a row.
#pragma once

#include "profile/query/tables/columns.h"
#include "tui/pen.h"

/**
 * For functions that go by their self weight, or by their total. Call counts add columns, as far as
 * there is room.
 */
struct layout function_layout(const struct query *query, enum hotspot_order first);
int layout_screen_width(struct layout layout);

/** `mark` goes after the column that `order` sorts by. */
void pen_sorted_headings(struct pen *pen, const struct query *query, struct layout layout,
                         enum hotspot_order order, const char *mark);
void pen_headings(struct pen *pen, const struct query *query, struct layout layout);

/** `text` in place of a column's figure. */
void pen_in_column(struct pen *pen, enum column_id id, enum style style, const char *text);
void pen_cell(struct pen *pen, enum column_id id, struct cell cell);
void pen_figures(struct pen *pen, const struct query *query, struct layout layout,
                 struct figures row);
