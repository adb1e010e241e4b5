#include "tui/list.h"

/** As `top`: the next list_place() is to centre the selection. */
#define CENTRE SIZE_MAX

void list_place(struct list *list, struct area area)
{
    size_t height = (size_t)MAX(area.height, 1);
    list->area = area;
    list->selected = MIN(list->selected, MAX(list->count, 1) - 1);
    if (list->top == CENTRE)
        list->top = list->selected - MIN(list->selected, height / 2);
    list->top = MIN(list->top, list->selected);
    list->top = MAX(list->top + height, list->selected + 1) - height;
    list->top = MIN(list->top, MAX(list->count, height) - height);
}

void list_select(struct list *list, size_t row)
{
    list->selected = MIN(row, MAX(list->count, 1) - 1);
    list->is_pinned = true;
}

void list_centre(struct list *list, size_t row)
{
    list->selected = row;
    list->top = CENTRE;
}

void list_move(struct list *list, long rows)
{
    list_select(list, (size_t)MAX((long)list->selected + rows, 0));
}

bool list_row_at(const struct list *list, int y, size_t *ret)
{
    *ret = list->top + (size_t)(y - list->area.y);
    return y >= list->area.y && y < list->area.y + list->area.height && *ret < list->count;
}
