#include "tui/pen.h"
#include "base/cleanup.h"

#include <langinfo.h>

enum {
    DEFAULT_COLOUR = -1,
    MANY_COLOURS = 256,
    LEAST_COLUMNS = 60,
    LEAST_LINES = 12
};

static const struct look {
    short foreground;
    short background;
    /** Where there are 256 colours, this takes the place of `background`, unless it is 0. */
    short fine_background;
    attr_t with_colour;
    attr_t without_colour;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = { DEFAULT_COLOUR, DEFAULT_COLOUR, 0, A_NORMAL, A_NORMAL },
    [STYLE_STRONG] = { DEFAULT_COLOUR, DEFAULT_COLOUR, 0, A_BOLD, A_BOLD },
    [STYLE_FAINT] = { DEFAULT_COLOUR, DEFAULT_COLOUR, 0, A_DIM, A_NORMAL },
    [STYLE_GOOD] = { COLOR_GREEN, DEFAULT_COLOUR, 0, A_NORMAL, A_NORMAL },
    [STYLE_WARM] = { COLOR_MAGENTA, DEFAULT_COLOUR, 0, A_NORMAL, A_NORMAL },
    [STYLE_HOT] = { COLOR_RED, DEFAULT_COLOUR, 0, A_BOLD, A_BOLD },
    [STYLE_CHART] = { COLOR_GREEN, DEFAULT_COLOUR, 0, A_NORMAL, A_NORMAL },
    [STYLE_HEADING] = { COLOR_BLACK, COLOR_GREEN, 0, A_NORMAL, A_BOLD | A_UNDERLINE },
    [STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, 0, A_NORMAL, A_REVERSE },
    [STYLE_BAR] = { COLOR_BLACK, COLOR_CYAN, 0, A_NORMAL, A_REVERSE },
    [STYLE_FOUND] = { COLOR_BLACK, COLOR_MAGENTA, 213, A_NORMAL, A_BOLD | A_UNDERLINE },
    [STYLE_FLAME] = { COLOR_BLACK, COLOR_YELLOW, 222, A_NORMAL, A_UNDERLINE },
    [STYLE_FLAME + 1] = { COLOR_BLACK, COLOR_RED, 209, A_NORMAL, A_UNDERLINE },
    [STYLE_FLAME + 2] = { COLOR_BLACK, COLOR_YELLOW, 214, A_NORMAL, A_UNDERLINE },
    [STYLE_FLAME + 3] = { COLOR_BLACK, COLOR_RED, 216, A_NORMAL, A_UNDERLINE },
};

static const struct glyphs ascii_glyphs = {
    { " ", "_", ".", ":", "-", "=", "+", "*", "#" }, "|-", "`-", "| ", "\\_", "|", "-", "+",
};
static const struct glyphs unicode_glyphs = {
    { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }, "├─", "└─", "│ ", "↳ ", "▏", "▾", "▴",
};

const struct glyphs *glyphs = &ascii_glyphs;
static attr_t attributes[STYLE_COUNT];

void styles_init(void)
{
    glyphs = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &unicode_glyphs : &ascii_glyphs;
    bool colour =
        colour_is_wanted() && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = 1; style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        bool is_fine = COLORS >= MANY_COLOURS && look->fine_background;
        if (colour)
            init_pair((short)style, look->foreground,
                      is_fine ? look->fine_background : look->background);
        attributes[style] = colour ? COLOR_PAIR(style) | look->with_colour : look->without_colour;
    }
}

void pen_fill(const struct pen *pen)
{
    mvhline(pen->y, pen->x, ' ' | attributes[pen->override], pen_room(pen));
}

struct pen pen_at(int y, enum style override)
{
    struct pen pen = { .y = y, .end = COLS, .override = override };
    if (override != STYLE_PLAIN)
        pen_fill(&pen);
    return pen;
}

bool begin_drawing(void)
{
    erase();
    if (COLS >= LEAST_COLUMNS && LINES >= LEAST_LINES)
        return true;
    mvprintw(0, 0, "Terminal too small: sps needs %dx%d.", LEAST_COLUMNS, LEAST_LINES);
    refresh();
    return false;
}

struct pen pen_for_row(int y, bool is_selected)
{
    struct pen pen = pen_at(y, is_selected ? STYLE_SELECTED : STYLE_PLAIN);
    pen_put(&pen, STYLE_PLAIN, "%c", is_selected ? '>' : ' ');
    return pen;
}

void pen_put(struct pen *pen, enum style style, const char *format, ...)
{
    SCOPED(free_guard) char *text = FORMAT_ARGUMENTS(format);
    SCOPED(free_guard) char *inert = text_inert(text);
    int width = (int)text_width(inert);
    if (pen_room(pen) > 0) {
        attrset(attributes[pen->override != STYLE_PLAIN ? pen->override : style]);
        mvaddnstr(pen->y, pen->x, inert, (int)text_prefix(inert, (size_t)pen_room(pen)));
        attrset(A_NORMAL);
    }
    pen->x += width;
}

void pen_column(struct pen *pen, enum style style, const char *text, int width)
{
    width = MAX(MIN(width, pen_room(pen)), 0);
    SCOPED(free_guard) char *fitted = text_fit(text, (size_t)width);
    pen_put(pen, style, "%s%*s", fitted, width - (int)text_width(fitted), "");
}

void pen_level(struct pen *pen, enum style style, uint64_t part, uint64_t whole)
{
    size_t highest = ARRAY_SIZE(glyphs->levels) - 1;
    size_t level = (size_t)(MIN(share_of(part, whole), 1) * (double)highest + 0.5);
    pen_put(pen, style, "%s", glyphs->levels[part ? MAX(level, 1) : 0]);
}
