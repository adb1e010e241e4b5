// Drawing text on one line of the screen. Whatever the text holds, it stays inert and in its place.
#pragma once

#include <curses.h>

#include "base/text.h"
#include "base/units.h"

/** Each reads on a light and a dark background, and has a form without colour. */
enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_CHART,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_BAR,
    STYLE_FOUND,
    STYLE_FLAME,
    STYLE_FLAME_LAST = STYLE_FLAME + 3,
    STYLE_COUNT,
};

/** Lines and blocks, in ASCII where the locale has no others. */
struct glyphs {
    const char *levels[9];
    const char *middle;
    const char *last;
    const char *passing;
    /** Before the one callee of the row above, which is not indented. */
    const char *only;
    const char *edge;
    const char *sorted;
    const char *reversed;
};

extern const struct glyphs *glyphs;

/** Call it once curses has started. */
void styles_init(void);

/** Clears the screen. If the terminal is too small, it says so there, and returns false. */
bool begin_drawing(void);

/** It moves right as it draws, and draws nothing from `end` on. */
struct pen {
    int y;
    int x;
    int end;
    /** Unless it is STYLE_PLAIN, it takes the place of every style. */
    enum style override;
};

/** Some whole lines of the screen. */
struct area {
    int y;
    int height;
};

/** At the start of a line. With an `override`, it first fills the line in that style. */
struct pen pen_at(int y, enum style override);
/** Likewise, but draws the mark of the selected row, or the blank in its place. */
struct pen pen_for_row(int y, bool is_selected);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->end - pen->x, 0);
}

/** Fills its room in its `override`, and stays where it is. */
void pen_fill(const struct pen *pen);
void pen_put(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/** Takes exactly `width` columns; text that is too long loses its middle. */
void pen_column(struct pen *pen, enum style style, const char *text, int width);

/** One column, as high as `part` is of `whole`. Only none is blank. */
void pen_level(struct pen *pen, enum style style, uint64_t part, uint64_t whole);
