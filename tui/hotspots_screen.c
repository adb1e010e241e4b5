// Functions by their weight, each with its history, above the callers of the selected one.
#include "base/clock.h"
#include "profile/query/tables/histogram.h"
#include "profile/query/tables/hotspots.h"
#include "tui/search.h"

enum {
    WIDE_SCREEN = 120,
    ROOM_FOR_LONG_HISTORY = 96,
    LEAST_LINES_FOR_CALLERS = 14
};

struct state {
    struct list list;
    struct hotspots rows;
    enum hotspot_order order;
    bool is_reversed;
    /** The row of a name is its row in `rows`, plus one. */
    struct histogram history;
    /** Of `callers_of`; NO_NAME when they are stale. */
    struct hotspots callers;
    name_id callers_of;
};

struct widths {
    struct layout figures;
    int history;
    int name;
    int module;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_deinit(&state->rows);
    vector_deinit(&state->history.bins);
    vector_deinit(&state->callers);
}

/** Call counts take the room of the history and the module, unless the screen is wide. */
static struct widths lay_out(const struct tui *tui)
{
    const struct profile *profile = tui->options.profile;
    struct widths widths = { .figures = function_layout(&tui->query, BY_SELF) };
    int room = COLS - 1 - layout_screen_width(widths.figures);
    if (profile_has_times(profile) &&
        (!query_has_call_counts(&tui->query) || COLS >= WIDE_SCREEN)) {
        widths.history = room >= ROOM_FOR_LONG_HISTORY ? 24 : 8;
        widths.module = MIN(MAX((room - 32) / 2, 8), 28);
        room -= widths.history + widths.module + 2;
    }
    widths.name = room - 1;
    return widths;
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->list.selected < state->rows.count ? state->rows.items[state->list.selected].name
                                                    : NO_NAME;
}

/** A live history has a column a second, and starts them on whole seconds so that they stay put. */
static struct time_range history_range(const struct tui *tui, size_t bins)
{
    if (!tui->shows_recent || tui->options.filter->time.from || tui->options.filter->time.to)
        return (struct time_range){ tui->query.time.from,
                                    MAX(tui->query.time.to, tui->query.time.from + 1) };
    uint64_t length = bins * NS_PER_SECOND;
    uint64_t end =
        MAX((tui->recent.time.to + NS_PER_SECOND / 2) / NS_PER_SECOND * NS_PER_SECOND, length);
    return (struct time_range){ end - length, end };
}

static void build_history(struct tui *tui, struct state *state)
{
    SCOPED(vector_guard) struct u32_vector row_of = { 0 };
    vector_reserve(&row_of, tui->query.names.all.count);
    vector_extend_to(&row_of, tui->query.names.all.count);
    for (uint32_t row = 0; row < state->rows.count; row++)
        row_of.items[state->rows.items[row].name] = row + 1;
    size_t bins = (size_t)lay_out(tui).history;
    histogram_reset(&state->history, history_range(tui, bins), bins, state->rows.count + 1);
    if (bins)
        query_self_history(&tui->query, &row_of, &state->history);
}

static void sort_rows(const struct tui *tui, struct state *state)
{
    struct hotspots *rows = &state->rows;
    hotspots_sort(rows, &tui->query.names, state->order);
    for (size_t i = 0; state->is_reversed && i < rows->count / 2; i++) {
        struct hotspot first = rows->items[i];
        rows->items[i] = rows->items[rows->count - 1 - i];
        rows->items[rows->count - 1 - i] = first;
    }
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    name_id pinned = state->list.is_pinned ? function(state) : NO_NAME;
    SCOPED(vector_guard) struct hotspots all = { 0 };
    query_hotspots(&tui->query, &all);
    state->rows.count = 0;
    bool has_pinned = false;
    vector_for_each (hotspot, &all) {
        has_pinned |= hotspot->name == pinned;
        if (hotspot->weights.total >= tui_least_weight(tui) || hotspot->name == pinned)
            vector_push(&state->rows, *hotspot);
    }
    // A function that has gone quiet keeps its row while it is selected, unless a filter took it.
    if (pinned && !has_pinned && filter_keeps_all(tui->options.filter) && tui->shows_recent)
        vector_push(&state->rows, { .name = pinned });
    sort_rows(tui, state);

    state->list.count = state->rows.count;
    state->list.selected = 0;
    for (size_t row = 0; row < state->rows.count; row++)
        if (state->rows.items[row].name == pinned)
            state->list.selected = row;
    state->callers_of = NO_NAME;
    build_history(tui, state);
}

static void draw_heading(const struct tui *tui, const struct state *state, int y)
{
    struct widths widths = lay_out(tui);
    const char *mark = state->is_reversed ? glyphs->reversed : glyphs->sorted;
    struct pen pen = pen_at(y, STYLE_HEADING);
    pen.x++;
    pen_sorted_headings(&pen, &tui->query, widths.figures, state->order, mark);
    if (widths.history)
        pen_put(&pen, STYLE_PLAIN, " %-*s", widths.history, "History");
    int module_x = pen.x + 1 + widths.name;
    pen_put(&pen, STYLE_PLAIN, " Function %s", state->order == BY_NAME ? mark : "");
    pen.x = module_x;
    pen_put(&pen, STYLE_PLAIN, " Module %s", state->order == BY_MODULE ? mark : "");
}

static void draw_row(const struct tui *tui, const struct state *state, size_t row, uint64_t peak)
{
    const struct hotspot *hotspot = &state->rows.items[row];
    struct widths widths = lay_out(tui);
    struct pen pen = list_pen(&state->list, row);
    pen_figures(&pen, &tui->query, widths.figures, hotspot_figures(hotspot));
    pen.x += widths.history > 0;
    for (size_t bin = 0; bin < state->history.bin_count; bin++)
        pen_level(&pen, STYLE_CHART, histogram_row(&state->history, row + 1)[bin], peak);
    bool is_tiny = is_inflated(tui->options.profile, hotspot->weights.self, hotspot->calls.calls);
    pen_put(&pen, STYLE_WARM, "%c", is_tiny ? '~' : ' ');
    pen_name(&pen, tui, hotspot->name, widths.name);
    pen.x++;
    pen_put(&pen, STYLE_FAINT, "%s", name_module(&tui->query.names, hotspot->name));
}

static void draw_callers(struct tui *tui, struct state *state, struct area area)
{
    name_id name = function(state);
    if (state->callers_of != name)
        query_callers(&tui->query, name, &state->callers);
    state->callers_of = name;

    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " Callers of ");
    pen_column(&pen, STYLE_PLAIN, tui_name(tui, name), pen_room(&pen));
    uint64_t whole = state->rows.items[state->list.selected].weights.total;
    const char *advice = query_gap_advice(&tui->query, name);
    if (advice) {
        pen = pen_for_row(area.y + 1, false);
        pen_put(&pen, STYLE_WARM, "%s", advice);
    }
    for (size_t i = 0; i < MIN(state->callers.count, (size_t)area.height - 1); i++) {
        const struct hotspot *caller = &state->callers.items[i];
        pen = pen_for_row(area.y + 1 + (int)i, false);
        pen_cell(&pen, COLUMN_SHARE, share_cell(caller->weights.total, whole));
        pen_figures(&pen, &tui->query, (struct layout){ { COLUMN_TOTAL_WEIGHT } },
                    hotspot_figures(caller));
        if (caller->calls.calls)
            pen_put(&pen, STYLE_PLAIN, "%11s call%-1s ", format_count(caller->calls.calls).text,
                    plural(caller->calls.calls));
        pen.x++;
        pen_name(&pen, tui, caller->name, pen_room(&pen));
    }
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    int below = area.height >= LEAST_LINES_FOR_CALLERS ? MIN(area.height / 4, 9) : 0;
    draw_heading(tui, state, area.y);
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 - below });
    uint64_t peak = 0;
    for (size_t i = state->history.bin_count; i < state->history.bins.count; i++)
        peak = MAX(peak, state->history.bins.items[i]);
    list_for_each_shown (row, &state->list)
        draw_row(tui, state, row, peak);
    if (below && state->rows.count)
        draw_callers(tui, state, (struct area){ area.y + area.height - below, below });
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    const struct state *state = opaque;
    return tui_name(tui, state->rows.items[row].name);
}

static void next_order(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->order = (state->order + 1) % hotspot_order_count(&tui->query);
    state->is_reversed = false;
    tui_rebuild(tui);
}

static void reverse(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->is_reversed = !state->is_reversed;
    tui_rebuild(tui);
}

static void follow_top(struct tui *tui)
{
    *tui_list(tui) = (struct list){ .count = tui_list(tui)->count };
}

static const struct binding keys[] = {
    SOURCE_BINDING('\n', KEY_RIGHT),
    { { KEY_F(6), '>' }, "Sort", "sort by another column", next_order, NULL },
    { { 'I' }, NULL, "reverse the order", reverse, NULL },
    { { 'e' }, NULL, "select the top row, whatever comes there", follow_top, NULL },
    { .run = NULL },
};

const struct screen hotspots_screen = {
    .title = "Hotspots",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .keys = keys,
};
