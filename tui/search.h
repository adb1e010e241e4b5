// Search as you type: for a part of a name, in either letter case.
#pragma once

#include "tui/screen.h"

void search_begin(struct tui *tui);
void search_next(struct tui *tui);
void search_previous(struct tui *tui);
bool search_matches(const struct tui *tui, const char *text);
/** Moves `*at` on, and around, to the next of `count` items that matches; for a `step` of 0, the
 * first. */
bool search_items(const struct tui *tui, item_text *text, size_t count, int step, size_t *at);
/** Selects the next row that matches; for a `step` of 0, the first. */
bool search_rows(struct tui *tui, int step);
/** For call_tree_find(); `tui` is the context. */
bool search_accepts(name_id name, const void *tui);

/** A column with a function's name, which stands out if it matches the search. */
static inline void pen_name(struct pen *pen, const struct tui *tui, name_id name, int width)
{
    const char *text = tui_name(tui, name);
    int end = pen->x + width;
    SCOPED(free_guard) char *fitted = text_fit(text, (size_t)MAX(width, 0));
    pen_put(pen, search_matches(tui, text) ? STYLE_FOUND : STYLE_PLAIN, "%s", fitted);
    pen->x = end;
}
