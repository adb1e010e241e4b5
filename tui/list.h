// The selected row of a list, and which rows are on the screen.
#pragma once

#include "tui/pen.h"

struct list {
    size_t count;
    size_t selected;
    size_t top;
    /** Where its rows were last drawn. */
    struct area area;
    /** Until the user moves it, the selection follows whatever is hottest. */
    bool is_pinned;
};

/** Scrolls so that the selected row is in `area`. */
void list_place(struct list *list, struct area area);
void list_select(struct list *list, size_t row);
/** Selects `row`, and has it drawn in the middle. */
void list_centre(struct list *list, size_t row);
void list_move(struct list *list, long rows);
/** The row that is drawn on line `y`, if there is one. */
bool list_row_at(const struct list *list, int y, size_t *ret);

#define list_for_each_shown(row, list)                                                             \
    for (size_t row = (list)->top;                                                                 \
         row < MIN((list)->count, (list)->top + (size_t)(list)->area.height); row++)

static inline struct pen list_pen(const struct list *list, size_t row)
{
    return pen_for_row(list->area.y + (int)(row - list->top), row == list->selected);
}
