// One function's source lines or instructions, each with its share.
#include "profile/query/tables/hotspots.h"
#include "tui/search.h"

enum {
    CONTEXT_ROWS = 60,
    SIDEWAYS_STEP = 8,
    REMARK_COLUMN = 40
};

struct state {
    struct list list;
    name_id name;
    bool shows_assembly;
    /** Until the user chooses, code that has no lines is shown as assembly. */
    bool has_chosen;
    struct listing rows;
    size_t scrolled;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    listing_deinit(&state->rows);
}

static void start_over(struct state *state)
{
    listing_deinit(&state->rows);
    state->list = (struct list){ 0 };
    state->scrolled = 0;
}

static void enter(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    start_over(state);
    state->name = tui->function;
    state->has_chosen = false;
}

static void list_rows(struct tui *tui, struct state *state)
{
    SCOPED(annotation_deinit) struct annotation annotation;
    annotation_init(&annotation, &tui->query, state->name);
    bool has_lines = !annotation.lines.count;
    vector_for_each (line, &annotation.lines)
        has_lines |= line->line > 0;
    if (!state->has_chosen)
        state->shows_assembly = !has_lines;

    listing_deinit(&state->rows);
    const char *advice = query_gap_advice(&tui->query, state->name);
    if (advice)
        listing_add(&state->rows, ROW_MESSAGE, xstrdup(advice));
    else if (!annotation.total)
        listing_add(&state->rows, ROW_MESSAGE,
                    xasprintf("No sample shown is in %s.", tui_name(tui, state->name)));
    else if (state->shows_assembly && !has_lines)
        listing_add(&state->rows, ROW_MESSAGE,
                    xstrdup("No source lines: build it with -g, or install its debug files."));
    (state->shows_assembly ? listing_add_assembly : listing_add_source)(
        &state->rows, &tui->query, &annotation, tui->options.code, CONTEXT_ROWS);
    if (!state->rows.count)
        listing_add(&state->rows, ROW_MESSAGE,
                    xasprintf("%s has no %s.", tui_name(tui, state->name),
                              state->shows_assembly ? "machine code" : "source lines"));
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    struct list *list = &state->list;
    uint64_t key = state->rows.count ? state->rows.items[list->selected].key : 0;
    size_t above = list->selected - list->top;
    if (!state->name)
        state->name = query_hottest_function(&tui->query);
    list_rows(tui, state);
    list->count = state->rows.count;
    list->selected = MIN(list->selected, list->count - 1);
    if (!list->is_pinned) {
        size_t hottest = listing_hottest(&state->rows);
        if (state->rows.items[hottest].key != key)
            list_centre(list, hottest);
        key = state->rows.items[hottest].key == key ? key : 0;
    }
    // The selected line keeps its place on the screen while rows come and go above it.
    for (size_t row = 0; key && row < state->rows.count; row++) {
        if (state->rows.items[row].key == key) {
            list->selected = row;
            list->top = row - MIN(row, above);
        }
    }
}

static const struct layout shares = { { COLUMN_SELF_SHARE, COLUMN_TOTAL_SHARE } };

static void draw_code(const struct tui *tui, const struct state *state,
                      const struct listing_row *row, struct pen *pen, int margin_width)
{
    if (row->weights.total)
        pen_figures(pen, &tui->query, shares, (struct figures){ .weights = row->weights });
    else
        pen->x += layout_screen_width(shares);
    pen_put(pen, STYLE_FAINT, "%*s  ", margin_width, row->margin.text);
    SCOPED(free_guard) char *text = text_inert(row->text);
    enum style style = row->weights.total ? STYLE_STRONG : STYLE_PLAIN;
    int start = pen->x;
    pen_put(pen, search_matches(tui, text) ? STYLE_FOUND : style, "%s",
            text + text_prefix(text, state->scrolled));
    if (*row->remark) {
        pen->x = MAX(pen->x, start + MIN(REMARK_COLUMN, COLS / 3));
        pen_put(pen, STYLE_FAINT, " # %s", row->remark);
    }
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 });
    const struct listing_row *heading = &state->rows.items[state->list.selected];
    while (heading > state->rows.items && heading->kind != ROW_HEADING)
        heading--;
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen.x++;
    pen_headings(&pen, &tui->query, shares);
    pen.x++;
    pen_column(&pen, STYLE_PLAIN, heading->kind == ROW_HEADING ? heading->text : "",
               pen_room(&pen));

    int margin_width = (int)listing_margin_width(&state->rows);
    list_for_each_shown (index, &state->list) {
        const struct listing_row *row = &state->rows.items[index];
        pen = list_pen(&state->list, index);
        if (row->kind == ROW_HEADING || row->kind == ROW_MESSAGE)
            pen_column(&pen, row->kind == ROW_HEADING ? STYLE_GOOD : STYLE_WARM, row->text,
                       pen_room(&pen));
        else
            draw_code(tui, state, row, &pen, margin_width);
    }
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->name;
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    (void)tui;
    const struct state *state = opaque;
    return state->rows.items[row].text;
}

static void toggle_assembly(struct tui *tui)
{
    struct state *state = tui_state(tui);
    start_over(state);
    state->shows_assembly = !state->shows_assembly;
    state->has_chosen = true;
    tui_rebuild(tui);
}

static void go_to_hottest(struct tui *tui)
{
    struct state *state = tui_state(tui);
    list_centre(&state->list, listing_hottest(&state->rows));
    state->list.is_pinned = false;
}

static void go_to_next_sampled(struct tui *tui)
{
    struct state *state = tui_state(tui);
    for (size_t step = 1; step <= state->rows.count; step++) {
        size_t row = (state->list.selected + step) % state->rows.count;
        if (state->rows.items[row].weights.total) {
            list_select(&state->list, row);
            return;
        }
    }
}

static void scroll_left(struct tui *tui)
{
    struct state *state = tui_state(tui);
    if (!state->scrolled)
        tui_show(tui, tui->before_source);
    state->scrolled -= MIN(state->scrolled, SIDEWAYS_STEP);
}

static void scroll_right(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->scrolled += SIDEWAYS_STEP;
}

static const struct binding keys[] = {
    { { 'a', 's' }, "Assembly/Source", "assembly or source", toggle_assembly, NULL },
    { { 'e' }, "Hottest", "the hottest line", go_to_hottest, NULL },
    { { '\n' }, "Next", "the next line that has samples", go_to_next_sampled, NULL },
    { { KEY_RIGHT }, NULL, "scroll right", scroll_right, NULL },
    { { KEY_LEFT }, NULL, "scroll left, or go back", scroll_left, NULL },
    { .run = NULL },
};

const struct screen source_screen = {
    .title = "Source",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .enter = enter,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .keys = keys,
};
