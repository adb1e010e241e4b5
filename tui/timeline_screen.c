// Activity over time: a row for all threads, one for each, and one for each name of marker. A build
// or a script also has one for each program, and one for the times when a command ran alone.
#include "profile/query/commands/brief.h"
#include "profile/query/commands/solos.h"
#include "profile/query/tables/histogram.h"
#include "profile/query/tables/markers.h"
#include "profile/runs.h"
#include "tui/screen.h"

enum {
    TITLE_COLUMNS = 20,
    CHART_X = 1 + TITLE_COLUMNS + 1,
    TICK_COLUMNS = 14,
    LONG_STEP = 10
};

/** It has the same number in the histogram. */
struct row {
    char *title;
    /** NO_THREAD for the first row and for markers. */
    thread_id thread;
    /** For markers, their name. */
    string_id marker;
    bool is_of_program_spans;
    /** It has the lifetimes of commands: of this program, or with NO_NAME of those that ran alone.
     */
    bool is_of_commands;
    name_id program;
    bool is_of_memory;
};

struct state {
    struct list list;
    VECTOR(struct row) rows;
    struct histogram histogram;
    struct marker_groups markers;
    struct commands commands;
    struct solos solos;
    /** Zeroed to show all. */
    struct time_range zoom;
    uint64_t cursor;
};

static void drop_rows(struct state *state)
{
    vector_for_each (row, &state->rows)
        free(row->title);
    vector_deinit(&state->rows);
    marker_groups_deinit(&state->markers);
    commands_deinit(&state->commands);
    vector_deinit(&state->solos);
}

static void deinit(void *opaque)
{
    struct state *state = opaque;
    drop_rows(state);
    vector_deinit(&state->histogram.bins);
}

/** Returns whether there are any. They are in the order of chart_commands(). */
static bool add_command_rows(struct tui *tui, struct state *state)
{
    const struct profile *profile = tui->options.profile;
    if (profile->facts.whole_machine || profile->processes.count <= 1 + profile_run_count(profile))
        return false;
    commands_init(&state->commands, &tui->query, (struct time_range){ 0 });
    find_solos(&state->commands, &tui->query, &state->solos);
    vector_push(&state->rows, { xstrdup("one command alone"), NO_THREAD, .is_of_commands = true });
    vector_for_each (program, &state->commands.programs)
        vector_push(&state->rows,
                    { xasprintf("every %s", name_text(&tui->query.names, program->name)), NO_THREAD,
                      .is_of_commands = true, .program = program->name });
    return true;
}

/** Gives a row to each thread that lived in `range`, and returns the rows of the histogram. */
static size_t add_thread_rows(const struct tui *tui, struct state *state, struct time_range range,
                              struct u32_vector *row_of)
{
    const struct profile *profile = tui->options.profile;
    vector_extend_to(row_of, profile->threads.count);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (!tui->query.admitted_threads.items[id] || thread->start >= range.to ||
            (thread->end && thread->end < range.from))
            continue;
        row_of->items[id] = (uint32_t)state->rows.count;
        vector_push(&state->rows, { xasprintf("%s %u", thread_name(profile, thread), thread->tid),
                                    .thread = id });
    }
    return state->rows.count;
}

static void add_marker_rows(const struct tui *tui, struct state *state)
{
    struct histogram *histogram = &state->histogram;
    vector_for_each (group, &state->markers) {
        size_t index = state->rows.count;
        vector_push(
            &state->rows,
            { xstrdup(profile_string(tui->options.profile, group->name)), NO_THREAD, group->name,
              .is_of_program_spans = group->total_ns && group->markers->thread != NO_THREAD });
        for (size_t i = 0; i < group->count; i++) {
            const struct profile_marker *marker = &group->markers[i];
            histogram_add_span(histogram, index, marker->start, MAX(marker_length(marker), 1));
        }
    }
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    struct row was = state->rows.count ? state->rows.items[state->list.selected]
                                       : (struct row){ .thread = NO_THREAD };
    drop_rows(state);
    struct time_range range = state->zoom.to ? state->zoom : tui->all.time;
    SCOPED(vector_guard) struct u32_vector row_of = { 0 };
    vector_push(&state->rows, { xstrdup("all threads"), .thread = NO_THREAD });
    bool has_commands = add_command_rows(tui, state);
    size_t thread_rows = add_thread_rows(tui, state, range, &row_of);
    marker_groups_init(&state->markers, &tui->query, range);
    histogram_reset(&state->histogram, range, (size_t)MAX(COLS - CHART_X - 1, 1),
                    thread_rows + state->markers.count + 1);
    query_thread_history(&tui->query, &row_of, &state->histogram);
    if (has_commands)
        chart_commands(&state->commands, &state->solos, &state->histogram, 1);
    add_marker_rows(tui, state);
    if (tui->options.profile->residents.count) {
        histogram_add_residents(&state->histogram, state->rows.count, tui->options.profile);
        vector_push(&state->rows, { xstrdup("resident memory"), NO_THREAD, .is_of_memory = true });
    }

    state->cursor = MIN(MAX(state->cursor, range.from), range.to - 1);
    state->list.count = state->rows.count;
    state->list.selected = 0;
    vector_for_each (row, &state->rows)
        if (row->thread == was.thread && row->marker == was.marker &&
            row->is_of_commands == was.is_of_commands && row->program == was.program &&
            row->is_of_memory == was.is_of_memory)
            state->list.selected = (size_t)(row - state->rows.items);
}

static size_t cursor_bin(const struct state *state)
{
    return histogram_bin(&state->histogram, state->cursor);
}

static bool is_chosen(const struct tui *tui, const struct state *state, size_t bin)
{
    struct time_range chosen = tui->options.filter->time,
                      slice = histogram_slice(&state->histogram, bin);
    return (chosen.from || chosen.to) && time_range_contains(chosen, slice.from / 2 + slice.to / 2);
}

static void draw_axis(const struct tui *tui, const struct state *state, int y)
{
    const struct histogram *histogram = &state->histogram;
    struct pen pen = pen_at(y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " Time");
    for (size_t bin = 0; bin + TICK_COLUMNS * 2 / 3 < histogram->bin_count; bin += TICK_COLUMNS) {
        pen.x = CHART_X + (int)bin;
        pen_put(&pen, STYLE_PLAIN, "%s%s", glyphs->edge,
                format_duration(histogram_slice(histogram, bin).from).text);
    }
    pen = pen_at(y + 1, STYLE_PLAIN);
    pen.x = CHART_X;
    for (size_t bin = 0; bin < histogram->bin_count; bin++) {
        const char *ground = is_chosen(tui, state, bin) ? "=" : " ";
        pen_put(&pen, STYLE_HOT, "%s", bin == cursor_bin(state) ? "v" : ground);
    }
}

static void draw_row(const struct tui *tui, const struct state *state, size_t index)
{
    const struct row *row = &state->rows.items[index];
    const struct histogram *histogram = &state->histogram;
    bool is_selected = index == state->list.selected;
    struct pen pen = pen_at(state->list.area.y + (int)(index - state->list.top), STYLE_PLAIN);
    pen.override = is_selected ? STYLE_SELECTED : STYLE_PLAIN;
    pen_put(&pen, STYLE_PLAIN, "%c", is_selected ? '>' : ' ');
    bool has_spans = row->marker || row->is_of_commands;
    pen_column(&pen, has_spans ? STYLE_WARM : STYLE_PLAIN, row->title, TITLE_COLUMNS);
    pen.override = STYLE_PLAIN;
    pen.x = CHART_X;

    // A full column is one busy CPU, unless there is more, or the weights are not time.
    struct time_range slice = histogram_slice(histogram, 0);
    uint64_t full =
        tui->query.measure.unit == UNIT_NANOSECONDS || has_spans ? slice.to - slice.from : 0;
    size_t tallest = row->is_of_memory ? index : 0;
    full = row->is_of_memory ? 0 : full;
    for (size_t bin = 0; (!full || index == tallest) && bin < histogram->bin_count; bin++)
        full = MAX(full, histogram_row(histogram, tallest)[bin]);
    for (size_t bin = 0; bin < histogram->bin_count; bin++) {
        enum style style = has_spans ? STYLE_WARM : STYLE_CHART;
        pen_level(&pen, is_chosen(tui, state, bin) ? STYLE_HOT : style,
                  histogram_row(histogram, index)[bin], full);
    }
}

/** The longest marker of that name under the cursor, or NULL. */
static const struct profile_marker *marker_at_cursor(const struct state *state, string_id name)
{
    struct time_range slice = histogram_slice(&state->histogram, cursor_bin(state));
    vector_for_each (marker, &state->markers.markers)
        if (marker->name == name && marker->start < slice.to && marker->end >= slice.from)
            return marker;
    return NULL;
}

static uint64_t time_shared(struct time_range a, struct time_range b)
{
    uint64_t end = MIN(a.to, b.to);
    return end - MIN(end, MAX(a.from, b.from));
}

/** The command of that row that ran longest within `slice`, or NULL. */
static const struct invocation *command_within(const struct state *state, const struct row *row,
                                               struct time_range slice)
{
    struct solo best = { 0 };
    vector_for_each (solo, &state->solos)
        if (!row->program && time_shared(solo->time, slice) > time_shared(best.time, slice))
            best = *solo;
    vector_for_each (each, &state->commands.invocations)
        if (each->program == row->program && each->is_kept &&
            time_shared(each->time, slice) > time_shared(best.time, slice))
            best = (struct solo){ each->time, each };
    return best.invocation;
}

static void draw_command(struct pen *pen, const struct tui *tui, const struct state *state,
                         const struct invocation *command)
{
    if (!command) {
        pen_put(pen, STYLE_FAINT, "none");
        return;
    }
    pen_put(pen, STYLE_PLAIN, "for %s  ",
            format_duration(command->time.to - command->time.from).text);
    SCOPED(briefer_deinit) struct briefer briefer;
    briefer_init(&briefer, &tui->query, &state->commands);
    SCOPED(free_guard)
    char *text = brief_command(&briefer, command, (size_t)MAX(COLS - pen->x, TITLE_COLUMNS));
    pen_put(pen, STYLE_PLAIN, "%s", text);
}

static void draw_reading(const struct tui *tui, const struct state *state, int y)
{
    const struct profile *profile = tui->options.profile;
    const struct row *row = &state->rows.items[state->list.selected];
    struct time_range slice = histogram_slice(&state->histogram, cursor_bin(state));
    struct pen pen = pen_at(y, STYLE_PLAIN);
    pen_put(&pen, STYLE_STRONG, " At %s: ", format_duration(slice.from).text);
    const struct profile_marker *marker = marker_at_cursor(state, row->marker);
    uint64_t weight = histogram_row(&state->histogram, state->list.selected)[cursor_bin(state)];
    if (row->is_of_commands)
        draw_command(&pen, tui, state, command_within(state, row, slice));
    else if (row->is_of_memory)
        pen_put(&pen, STYLE_PLAIN, "%s resident, in all processes", format_size(weight).text);
    else if (!row->marker)
        pen_put(&pen, STYLE_PLAIN, "%s of %s in %s",
                format_weight(&tui->query.measure, weight).text, row->title,
                format_duration(slice.to - slice.from).text);
    else if (marker && !marker_length(marker))
        pen_put(&pen, STYLE_PLAIN, "%s  %s", row->title, profile_string(profile, marker->detail));
    else if (marker)
        pen_put(&pen, STYLE_PLAIN, "%s for %s  %s", row->title,
                format_duration(marker_length(marker)).text,
                profile_string(profile, marker->detail));
    else
        pen_put(&pen, STYLE_FAINT, "no %s", row->title);
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    if (!profile_has_times(tui->options.profile)) {
        struct pen pen = pen_at(area.y + 1, STYLE_PLAIN);
        pen_put(&pen, STYLE_PLAIN, "  Folded stacks have no times.");
        return;
    }
    draw_axis(tui, state, area.y);
    list_place(&state->list, (struct area){ area.y + 2, area.height - 3 });
    list_for_each_shown (row, &state->list)
        draw_row(tui, state, row);
    draw_reading(tui, state, area.y + area.height - 1);
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    (void)tui;
    const struct state *state = opaque;
    return state->rows.items[row].title;
}

static struct time_range slice_at(const struct state *state, long bin)
{
    size_t last = histogram_bin(&state->histogram, state->histogram.range.to - 1);
    return histogram_slice(&state->histogram, MIN((size_t)MAX(bin, 0), last));
}

static void choose(struct tui *tui, struct time_range range)
{
    tui->options.filter->time = range;
    tui->query_is_stale = true;
}

static void click(struct tui *tui, void *opaque, struct click click)
{
    struct state *state = opaque;
    size_t row;
    if (!click.is_release && list_row_at(&state->list, click.y, &row))
        list_select(&state->list, row);
    if (!profile_has_times(tui->options.profile) || click.from_x < CHART_X ||
        (click.is_release && click.x == click.from_x))
        return;
    state->cursor = slice_at(state, click.x - CHART_X).from;
    if (click.is_release)
        choose(tui,
               (struct time_range){ slice_at(state, MIN(click.x, click.from_x) - CHART_X).from,
                                    slice_at(state, MAX(click.x, click.from_x) - CHART_X).to });
}

static void move_cursor(struct tui *tui, long step)
{
    struct state *state = tui_state(tui);
    state->cursor = slice_at(state, (long)cursor_bin(state) + step).from;
}

static void go_left(struct tui *tui)
{
    move_cursor(tui, -1);
}

static void go_right(struct tui *tui)
{
    move_cursor(tui, 1);
}

static void leap_left(struct tui *tui)
{
    move_cursor(tui, -LONG_STEP);
}

static void leap_right(struct tui *tui)
{
    move_cursor(tui, LONG_STEP);
}

static void start_here(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    uint64_t from = slice_at(state, (long)cursor_bin(state)).from,
             to = tui->options.filter->time.to;
    choose(tui, (struct time_range){ from, to > from ? to : 0 });
}

static void end_here(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    uint64_t to = slice_at(state, (long)cursor_bin(state)).to,
             from = tui->options.filter->time.from;
    choose(tui, (struct time_range){ from < to ? from : 0, to });
}

static void zoom_in(struct tui *tui)
{
    struct state *state = tui_state(tui);
    struct time_range range = state->histogram.range;
    if (range.to - range.from > 2 * state->histogram.bin_count)
        state->zoom = (struct time_range){ state->cursor - (state->cursor - range.from) / 2,
                                           state->cursor + (range.to - state->cursor + 1) / 2 };
    tui_rebuild(tui);
}

static void zoom_out(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->zoom = (struct time_range){ 0 };
    tui_rebuild(tui);
}

static void keep_selected(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    const struct row *row = &state->rows.items[state->list.selected];
    struct filter *filter = tui->options.filter;
    if (row->thread != NO_THREAD) {
        filter_keep_only(filter, &tui->options.profile->threads.items[row->thread], false);
    } else if (row->program) {
        filter_drop_threads(filter);
        vector_for_each (each, &state->commands.invocations)
            if (each->program == row->program)
                vector_push(&filter->pids, tui->options.profile->threads.items[each->thread].pid);
    } else if (row->is_of_program_spans) {
        filter_drop_spans(filter);
        filter_add_marker(filter, row->title);
    }
    tui->query_is_stale = true;
    tui_show(tui, SCREEN_HOTSPOTS);
}

static bool has_times(const struct tui *tui)
{
    return profile_has_times(tui->options.profile);
}

static const struct binding keys[] = {
    { { KEY_LEFT }, NULL, "move the cursor back", go_left, NULL },
    { { KEY_RIGHT }, NULL, "move the cursor on", go_right, NULL },
    { { '<', ',' }, NULL, "ten columns back", leap_left, NULL },
    { { '>', '.' }, NULL, "ten columns on", leap_right, NULL },
    { { '[' },
      "From",
      "keep samples from the cursor on; or drag the mouse",
      start_here,
      has_times },
    { { ']' }, "To", "keep samples up to the cursor", end_here, has_times },
    { { '\n' }, "Hotspots", "hotspots of the selected row", keep_selected, NULL },
    { { '+' }, "Zoom", "zoom in at the cursor", zoom_in, has_times },
    { { '-' }, NULL, "zoom out", zoom_out, NULL },
    { .run = NULL },
};

const struct screen timeline_screen = {
    .title = "Timeline",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .row_text = row_text,
    .click = click,
    .keys = keys,
    .needs_no_samples = true,
};
