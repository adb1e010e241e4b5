// Threads, processes and cgroups by their weight.
#include "profile/query/tables/activity.h"
#include "tui/search.h"

enum {

    NAME_COLUMNS = 18,
    CGROUP_COLUMNS = 44
};

enum level {
    LEVEL_THREADS,
    LEVEL_PROCESSES,
    LEVEL_CGROUPS,
    LEVEL_COUNT,
};

struct state {
    struct list list;
    struct actors rows;
    /** How often the user has gone on to the next level. */
    unsigned turns;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_deinit(&state->rows);
}

static const struct profile_thread *thread_of(const struct tui *tui, const struct actor *actor)
{
    return &tui->options.profile->threads.items[actor->thread];
}

/** A whole machine starts with its processes, and it alone has cgroups. */
static enum level level_of(const struct tui *tui, const struct state *state)
{
    return tui->options.profile->facts.whole_machine
               ? (LEVEL_PROCESSES + state->turns) % LEVEL_COUNT
               : state->turns % LEVEL_CGROUPS;
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    bool is_pinned = state->list.is_pinned && state->rows.count;
    struct actor was = is_pinned ? state->rows.items[state->list.selected] : (struct actor){ 0 };
    SCOPED(vector_guard) struct actors all = { 0 };
    enum level level = level_of(tui, state);
    if (level == LEVEL_THREADS)
        query_actors(&tui->query, &all);
    else
        query_groups(&tui->query, level == LEVEL_CGROUPS ? GROUP_BY_CGROUP : GROUP_BY_PROCESS,
                     &all);
    state->rows.count = state->list.selected = 0;
    vector_for_each (actor, &all) {
        uint64_t end = thread_of(tui, actor)->end;
        if (!actor->weight && end && end < tui->query.time.from)
            continue;
        if (is_pinned && actor->thread == was.thread && actor->is_process == was.is_process)
            state->list.selected = state->rows.count;
        vector_push(&state->rows, *actor);
    }
    state->list.count = state->rows.count;
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->rows.count ? state->rows.items[state->list.selected].hottest : NO_NAME;
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    const struct state *state = opaque;
    if (level_of(tui, state) == LEVEL_CGROUPS)
        return group_name(tui->options.profile, GROUP_BY_CGROUP, &state->rows.items[row]);
    return thread_name(tui->options.profile, thread_of(tui, &state->rows.items[row]));
}

/** The TID is not among them, since a process has none. */
static struct layout layout_of(const struct query *query, bool has_ids)
{
    struct layout layout = { { COLUMN_SHARE, COLUMN_TOTAL_WEIGHT } };
    if (query_has_call_counts(query))
        layout_add(&layout, COLUMN_CALLS);
    if (has_ids)
        layout_add(&layout, COLUMN_PID);
    return layout;
}

static void draw_tid(struct pen *pen, const struct tui *tui, const struct actor *actor)
{
    if (actor->is_process)
        pen_in_column(pen, COLUMN_TID, STYLE_FAINT, "all");
    else
        pen_cell(pen, COLUMN_TID, column_cell(COLUMN_TID, &tui->query, thread_of(tui, actor)->tid));
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    const struct profile *profile = tui->options.profile;
    bool of_cgroups = level_of(tui, state) == LEVEL_CGROUPS;
    bool has_ids = profile_has_times(profile) && !of_cgroups;
    int name_columns = of_cgroups ? CGROUP_COLUMNS : NAME_COLUMNS;
    struct layout layout = layout_of(&tui->query, has_ids);
    pen.x++;
    pen_headings(&pen, &tui->query, layout);
    if (has_ids)
        pen_in_column(&pen, COLUMN_TID, STYLE_PLAIN, all_columns[COLUMN_TID].heading);
    int name_x = pen.x + (has_ids ? 1 : 2);
    pen.x = name_x;
    pen_put(&pen, STYLE_PLAIN, "%-*sHottest function", name_columns,
            of_cgroups ? "Cgroup" : "Name");
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 });
    list_for_each_shown (row, &state->list) {
        const struct actor *actor = &state->rows.items[row];
        pen = list_pen(&state->list, row);
        pen_figures(&pen, &tui->query, layout, actor_figures(profile, actor));
        if (has_ids)
            draw_tid(&pen, tui, actor);
        int indent = state->rows.items[0].is_process && !actor->is_process ? 2 : 0;
        pen.x = name_x + indent;
        pen_column(&pen, actor->is_process ? STYLE_STRONG : STYLE_PLAIN, row_text(tui, state, row),
                   name_columns - indent - 1);
        pen.x++;
        pen_name(&pen, tui, actor->hottest, pen_room(&pen));
    }
}

static void keep_selected(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    if (!state->rows.count)
        return;
    const struct actor *actor = &state->rows.items[state->list.selected];
    const struct profile_thread *thread = thread_of(tui, actor);
    if (level_of(tui, state) == LEVEL_CGROUPS && thread->pid) {
        filter_drop_threads(tui->options.filter);
        filter_add_cgroup(tui->options.filter,
                          profile_string(tui->options.profile, thread->cgroup));
    } else {
        filter_keep_only(tui->options.filter, thread, actor->is_process);
    }
    tui->query_is_stale = true;
    tui_show(tui, SCREEN_HOTSPOTS);
}

static void next_level(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->turns++;
    state->list.is_pinned = false;
    tui_rebuild(tui);
}

static const struct binding keys[] = {
    { { '\n', KEY_RIGHT },
      "Only this",
      "keep only this thread, process or cgroup",
      keep_selected,
      NULL },
    { { 'v' }, "View by", "list by thread, by process or by cgroup", next_level, NULL },
    { .run = NULL },
};

const struct screen threads_screen = {
    .title = "Threads",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .keys = keys,
    .needs_no_samples = true,
};
