// The single calls of a trace: a thread at a time, in the order in which they were made.
#include "base/clock.h"
#include "profile/query/call_walk.h"
#include "tui/search.h"

enum {
    MOST_CALLS = 200000,
    START_COLUMNS = 13,

    INDENT = 2
};

struct state {
    struct list list;
    struct call_events calls;
    /** By call. Unlike its path, this outlasts the query's run. */
    struct u32_vector names;
    /** With those that are too short to be among `calls`. */
    uint64_t all_count;
    /** By call. */
    struct byte_vector folded;
    /** The calls that no folded one hides. */
    struct u32_vector rows;
    /** The next build selects its longest call. */
    name_id sought;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_deinit(&state->calls);
    vector_deinit(&state->names);
    vector_deinit(&state->folded);
    vector_deinit(&state->rows);
}

static uint32_t depth_of(const struct state *state, size_t call)
{
    return call < state->calls.count ? state->calls.items[call].call.depth : 0;
}

static bool has_callees(const struct state *state, size_t call)
{
    return depth_of(state, call + 1) > depth_of(state, call);
}

/** The first call after those that `call` made. */
static size_t end_of(const struct state *state, size_t call)
{
    size_t end = call + 1;
    while (depth_of(state, end) > depth_of(state, call))
        end++;
    return end;
}

/** An outermost call is its own caller. */
static size_t caller_of(const struct state *state, size_t call)
{
    size_t caller = call;
    while (caller && depth_of(state, call) && depth_of(state, caller) >= depth_of(state, call))
        caller--;
    return caller;
}

static size_t selected_call(const struct state *state)
{
    return state->rows.count ? state->rows.items[state->list.selected] : 0;
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->rows.count ? state->names.items[selected_call(state)] : NO_NAME;
}

/** Lists the rows, with `wanted` among them and selected. */
static void reveal(struct state *state, size_t wanted)
{
    for (size_t call = wanted; depth_of(state, call) && call;)
        state->folded.items[call = caller_of(state, call)] = false;
    state->rows.count = state->list.selected = 0;
    for (size_t call = 0; call < state->calls.count;) {
        if (call == wanted)
            state->list.selected = state->rows.count;
        vector_push(&state->rows, (uint32_t)call);
        call = state->folded.items[call] ? end_of(state, call) : call + 1;
    }
    state->list.count = state->rows.count;
}

static size_t longest_call_to(const struct state *state, name_id name)
{
    size_t longest = 0;
    uint64_t duration = 0;
    for (size_t call = 0; call < state->calls.count; call++) {
        if (state->names.items[call] == name && state->calls.items[call].call.duration > duration) {
            longest = call;
            duration = state->calls.items[call].call.duration;
        }
    }
    return longest;
}

/** The call itself, or else the last one of its thread that started before it. */
static size_t find_again(const struct state *state, const struct single_call *was)
{
    size_t found = 0;
    vector_for_each (event, &state->calls)
        if (event->call.thread == was->thread && event->call.start <= was->start)
            found = (size_t)(event - state->calls.items);
    return found;
}

static void enter(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    state->sought = function(state) == tui->function ? NO_NAME : tui->function;
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    struct single_call was = state->rows.count ? state->calls.items[selected_call(state)].call
                                               : (struct single_call){ 0 };
    state->all_count = query_longest_calls(&tui->query, MOST_CALLS, &state->calls);
    state->names.count = state->folded.count = 0;
    vector_for_each (event, &state->calls)
        vector_push(&state->names, tui->query.paths.items[event->path].name);
    vector_extend_to(&state->folded, state->calls.count);
    reveal(state, state->sought ? longest_call_to(state, state->sought) : find_again(state, &was));
    list_centre(&state->list, state->list.selected);
    state->sought = NO_NAME;
}

static const struct layout times = { { COLUMN_TOTAL_WEIGHT, COLUMN_SELF_TIME } };

static void draw_row(const struct tui *tui, const struct state *state, size_t row, uint32_t hidden)
{
    size_t index = state->rows.items[row];
    const struct single_call *call = &state->calls.items[index].call;
    const struct profile *profile = tui->options.profile;
    struct pen pen = list_pen(&state->list, row);
    pen_put(&pen, STYLE_FAINT, "%*.6f ", START_COLUMNS - 1, seconds_from_ns(call->start));
    pen_figures(&pen, &tui->query, times,
                (struct figures){ .weights = { call->self, call->duration } });
    struct cell tid =
        column_cell(COLUMN_TID, &tui->query, profile->threads.items[call->thread].tid);
    pen_in_column(&pen, COLUMN_TID, STYLE_FAINT, tid.text.text);

    pen.x += MIN(INDENT * (int)(call->depth - hidden), pen_room(&pen) * 2 / 3);
    bool is_folded = state->folded.items[index];
    const char *fold = is_folded ? "+" : "-";
    pen_put(&pen, is_folded ? STYLE_STRONG : STYLE_FAINT, " %s ",
            has_callees(state, index) ? fold : " ");
    const char *remark = call->is_repaired ? " (no exit)" : "";
    name_id name = state->names.items[index];
    pen_name(&pen, tui, name,
             MIN((int)text_width(tui_name(tui, name)), pen_room(&pen) - (int)strlen(remark)));
    pen_put(&pen, STYLE_WARM, "%s", remark);
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    bool has_all = state->all_count == state->calls.count;
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 - !has_all });
    // Deep calls keep their room: the levels that all rows in sight share are not indented.
    uint32_t hidden = depth_of(state, selected_call(state));
    list_for_each_shown (row, &state->list)
        hidden = MIN(hidden, depth_of(state, state->rows.items[row]));

    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " %*s ", START_COLUMNS - 1, "Start (s)");
    pen_headings(&pen, &tui->query, times);
    pen_in_column(&pen, COLUMN_TID, STYLE_PLAIN, all_columns[COLUMN_TID].heading);
    pen_put(&pen, STYLE_PLAIN, " Call");
    if (hidden)
        pen_put(&pen, STYLE_PLAIN, ", from depth %u", hidden);
    list_for_each_shown (row, &state->list)
        draw_row(tui, state, row, hidden);
    pen = pen_at(area.y + area.height - 1, STYLE_PLAIN);
    if (!has_all)
        pen_put(&pen, STYLE_WARM, " The %s longest of %s calls. Enter looks inside one.",
                format_count(state->calls.count).text, format_count(state->all_count).text);
}

static const char *call_text(const struct tui *tui, const void *opaque, size_t call)
{
    const struct state *state = opaque;
    return tui_name(tui, state->names.items[call]);
}

static bool find(struct tui *tui, void *opaque, int step)
{
    struct state *state = opaque;
    size_t call = selected_call(state);
    if (!search_items(tui, call_text, state->calls.count, step, &call))
        return false;
    reveal(state, call);
    return true;
}

static bool has_calls(const struct tui *tui)
{
    return tui_list(tui)->count > 0;
}

static void keep_its_time(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    const struct single_call *call = &state->calls.items[selected_call(state)].call;
    tui->options.filter->time = (struct time_range){ call->start, call->end };
    tui->query_is_stale = true;
}

static void go_in(struct tui *tui)
{
    struct state *state = tui_state(tui);
    size_t call = selected_call(state);
    bool was_folded = state->folded.items[call];
    state->folded.items[call] = false;
    reveal(state, call + (!was_folded && has_callees(state, call)));
}

static void go_out(struct tui *tui)
{
    struct state *state = tui_state(tui);
    size_t call = selected_call(state);
    if (has_callees(state, call) && !state->folded.items[call])
        state->folded.items[call] = true;
    else
        call = caller_of(state, call);
    reveal(state, call);
}

static void toggle_all(struct tui *tui)
{
    struct state *state = tui_state(tui);
    memset(state->folded.items, state->rows.count == state->calls.count, state->folded.count);
    reveal(state, selected_call(state));
}

static void go_to_longest(struct tui *tui)
{
    struct state *state = tui_state(tui);
    reveal(state, longest_call_to(state, function(state)));
    list_centre(&state->list, state->list.selected);
}

static const struct binding keys[] = {
    { { '\n' }, "Its time", "keep only the time of this call", keep_its_time, has_calls },
    { { KEY_RIGHT, '+' }, NULL, "unfold, or go in", go_in, has_calls },
    { { KEY_LEFT, '-' }, NULL, "fold, or go to the caller", go_out, has_calls },
    { { '*' }, NULL, "fold all, or unfold all", toggle_all, has_calls },
    { { 'e' }, "Longest", "the longest call of this function", go_to_longest, has_calls },
    { .run = NULL },
};

const struct screen order_screen = {
    .title = "Order",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .enter = enter,
    .build = build,
    .draw = draw,
    .function = function,
    .find = find,
    .keys = keys,
};
