// One function between its callers and its callees.
#include "profile/query/tables/hotspots.h"
#include "tui/search.h"

enum {
    ROOM_FOR_TITLE = 35
};

enum role {
    CALLER,
    CENTRE,
    CALLEE
};

struct row {
    enum role role;
    struct hotspot hotspot;
};

struct state {
    struct list list;
    name_id centre;
    VECTOR(struct row) rows;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_deinit(&state->rows);
}

static void centre_on(struct state *state, name_id name)
{
    state->centre = name;
    state->rows.count = 0;
    state->list = (struct list){ 0 };
}

static void enter(struct tui *tui, void *state)
{
    centre_on(state, tui->function);
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->rows.count ? state->rows.items[state->list.selected].hotspot.name : NO_NAME;
}

static void list_rows(struct tui *tui, struct state *state)
{
    SCOPED(free_guard) struct weights *weights = query_name_weights(&tui->query);
    SCOPED(free_guard) struct call_stats *calls = query_name_calls(&tui->query);
    SCOPED(vector_guard) struct hotspots next = { 0 };
    state->rows.count = 0;
    // The heaviest of each kind stand next to the function.
    query_callers(&tui->query, state->centre, &next);
    for (size_t i = next.count; i-- > 0;)
        vector_push(&state->rows, { CALLER, next.items[i] });
    vector_push(&state->rows,
                { CENTRE, { state->centre, weights[state->centre], calls[state->centre] } });
    query_callees(&tui->query, state->centre, &next);
    vector_for_each (callee, &next)
        vector_push(&state->rows, { CALLEE, *callee });
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    bool is_first = !state->rows.count;
    struct row was = is_first ? (struct row){ 0 } : state->rows.items[state->list.selected];
    if (!state->centre)
        state->centre = query_hottest_function(&tui->query);
    list_rows(tui, state);
    state->list.count = state->rows.count;
    size_t centre = 0, again = SIZE_MAX;
    for (size_t i = 0; i < state->rows.count; i++) {
        const struct row *row = &state->rows.items[i];
        centre = row->role == CENTRE ? i : centre;
        again = row->role == was.role && row->hotspot.name == was.hotspot.name ? i : again;
    }
    if (again == SIZE_MAX)
        list_centre(&state->list, centre);
    else
        state->list.selected = again;
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    static const char *const roles[] = {
        [CALLER] = "called by", [CENTRE] = "", [CALLEE] = "calls"
    };
    struct state *state = opaque;
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    struct layout layout = function_layout(&tui->query, BY_TOTAL);
    pen.x++;
    pen_headings(&pen, &tui->query, layout);
    pen_put(&pen, STYLE_PLAIN, " %s ",
            pen_room(&pen) < ROOM_FOR_TITLE ? "Around" : "Callers and callees of");
    pen_column(&pen, STYLE_PLAIN, tui_name(tui, state->centre), pen_room(&pen));

    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 });
    list_for_each_shown (i, &state->list) {
        const struct row *row = &state->rows.items[i];
        pen = list_pen(&state->list, i);
        pen_figures(&pen, &tui->query, layout, hotspot_figures(&row->hotspot));
        if (row->role == CENTRE) {
            pen.x++;
            pen_column(&pen, STYLE_STRONG, tui_name(tui, state->centre), pen_room(&pen));
            continue;
        }
        pen_put(&pen, STYLE_FAINT, "   %-10s", roles[row->role]);
        pen_name(&pen, tui, row->hotspot.name, pen_room(&pen));
    }
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    const struct state *state = opaque;
    return tui_name(tui, state->rows.items[row].hotspot.name);
}

static void follow(struct tui *tui)
{
    struct state *state = tui_state(tui);
    if (function(state) == state->centre) {
        show_source(tui);
        return;
    }
    centre_on(state, function(state));
    tui_rebuild(tui);
}

static const struct binding keys[] = {
    { { '\n', KEY_RIGHT }, "Follow", "put the selected function in the middle", follow, NULL },
    SOURCE_BINDING('s'),
    { .run = NULL },
};

const struct screen calls_screen = {
    .title = "Calls",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .enter = enter,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .keys = keys,
};
