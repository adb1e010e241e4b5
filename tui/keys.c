#include "tui/keys.h"

#include "profile/file/reader.h"
#include "tui/search.h"

struct short_text format_key(int key)
{
    static const struct {
        int key;
        struct short_text name;
    } names[] = {
        { KEY_UP, { "Up" } },       { KEY_DOWN, { "Down" } },      { KEY_LEFT, { "Left" } },
        { KEY_RIGHT, { "Right" } }, { KEY_PPAGE, { "PgUp" } },     { KEY_NPAGE, { "PgDn" } },
        { KEY_HOME, { "Home" } },   { KEY_END, { "End" } },        { '\n', { "Enter" } },
        { '\t', { "Tab" } },        { KEY_BTAB, { "Shift-Tab" } }, { KEY_ESCAPE, { "Esc" } },
        { ' ', { "Space" } },       { KEY_BACKSPACE, { "Bksp" } },
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (names[i].key == key)
            return names[i].name;
    struct short_text name;
    if (key > KEY_F0)
        snprintf(name.text, sizeof name.text, "F%d", key - KEY_F0);
    else
        snprintf(name.text, sizeof name.text, "%s", keyname(key));
    return name;
}

static bool is_live(const struct tui *tui)
{
    return tui->options.history;
}

static bool is_sampled(const struct tui *tui)
{
    return measure_is_unwound(&tui->query.measure);
}

static void go_up(struct tui *tui)
{
    list_move(tui_list(tui), -1);
}

static void go_down(struct tui *tui)
{
    list_move(tui_list(tui), 1);
}

static void page_up(struct tui *tui)
{
    list_move(tui_list(tui), -tui_list(tui)->area.height);
}

static void page_down(struct tui *tui)
{
    list_move(tui_list(tui), tui_list(tui)->area.height);
}

static void go_to_first(struct tui *tui)
{
    list_select(tui_list(tui), 0);
}

static void go_to_last(struct tui *tui)
{
    list_select(tui_list(tui), SIZE_MAX);
}

static void next_tab(struct tui *tui)
{
    tui_show(tui, (tui->last_tab + 1) % tui_tab_count(tui));
}

static void previous_tab(struct tui *tui)
{
    tui_show(tui, (tui->last_tab + tui_tab_count(tui) - 1) % tui_tab_count(tui));
}

static void toggle_screen(struct tui *tui, enum screen_id screen, enum screen_id other)
{
    tui_show(tui, tui->screen == screen ? other : screen);
}

static void show_help(struct tui *tui)
{
    toggle_screen(tui, SCREEN_HELP, tui->last_tab);
}

static void show_info(struct tui *tui)
{
    toggle_screen(tui, SCREEN_INFO, tui->last_tab);
}

static void show_tree(struct tui *tui)
{
    toggle_screen(tui, SCREEN_TREE, SCREEN_HOTSPOTS);
}

static void show_calls(struct tui *tui)
{
    tui_show(tui, SCREEN_CALLS);
}

/** Says it, and destroys it. */
static void complain(struct tui *tui, struct error *error)
{
    tui_set_message(tui, xasprintf("%s. %s", error->message, error->advice ?: ""));
    error_destroy(error);
}

static void after_narrowing(struct tui *tui, struct error *error)
{
    if (error)
        complain(tui, error);
    tui->query_is_stale |= !error;
}

static void narrow_to_selected(struct tui *tui, bool ignore)
{
    name_id name = tui_selected_function(tui);
    if (name)
        after_narrowing(tui, filter_add_name(tui->options.filter, tui_name(tui, name), ignore));
}

static void focus_selected(struct tui *tui)
{
    narrow_to_selected(tui, false);
}

static void ignore_selected(struct tui *tui)
{
    narrow_to_selected(tui, true);
}

static void accept_focus(struct tui *tui, const char *text)
{
    after_narrowing(tui, filter_add_regex(tui->options.filter, text, false));
}

static void accept_ignore(struct tui *tui, const char *text)
{
    after_narrowing(tui, filter_add_regex(tui->options.filter, text, true));
}

static void ask_for_focus(struct tui *tui)
{
    tui->prompt = (struct prompt){ .question = "Focus on (regex)", .accept = accept_focus };
}

static void ask_for_ignore(struct tui *tui)
{
    tui->prompt = (struct prompt){ .question = "Ignore (regex)", .accept = accept_ignore };
}

static void add_selected(struct tui *tui, struct patterns *patterns)
{
    name_id name = tui_selected_function(tui);
    if (name)
        patterns_add_name(patterns, tui_name(tui, name));
    tui->query_is_stale = true;
}

static void hide_selected(struct tui *tui)
{
    add_selected(tui, &tui->options.filter->shape.hidden);
}

static void root_at_selected(struct tui *tui)
{
    struct patterns *roots = &tui->options.filter->shape.roots;
    if (tui_selected_function(tui))
        patterns_deinit(roots);
    add_selected(tui, roots);
}

static bool has_filter(const struct filter *filter)
{
    return !filter_keeps_all(filter) || !shape_shows_all(&filter->shape);
}

static void widen(struct tui *tui)
{
    struct filter *filter = tui->options.filter;
    struct shape *shape = &filter->shape;
    tui->query_is_stale |= has_filter(filter);
    if (filter->patterns.count)
        patterns_drop_last(&filter->patterns);
    else if (shape->hidden.count)
        patterns_drop_last(&shape->hidden);
    else if (shape->roots.count)
        patterns_drop_last(&shape->roots);
    else if (filter_has_spans(filter))
        filter_drop_spans(filter);
    else if (filter_picks_threads(filter))
        filter_drop_threads(filter);
    else if (filter->time.from || filter->time.to)
        filter->time = (struct time_range){ 0 };
    else
        shape_deinit(shape);
}

static void go_back(struct tui *tui)
{
    if (tui->screen >= TAB_COUNT)
        tui_show(tui, tui->last_tab);
    else if (tui->screen == SCREEN_SOURCE)
        tui_show(tui, tui->before_source);
    else
        widen(tui);
}

static void drop_filters(struct tui *tui)
{
    while (has_filter(tui->options.filter))
        widen(tui);
}

static void toggle(struct tui *tui, bool *setting)
{
    *setting = !*setting;
    tui->query_is_stale = true;
}

static void toggle_wall(struct tui *tui)
{
    if (tui->query.measure.intervals)
        toggle(tui, &tui->options.filter->wall);
    else
        tui_set_message(tui,
                        xasprintf("Only CPU time was recorded. Start %s with --wall for wall time.",
                                  is_live(tui) ? "sps-top" : "sps record"));
}

static bool has_measures(const struct tui *tui)
{
    const struct profile *profile = tui->options.profile;
    return profile->measures.count > 1U + profile_has_wall_time(profile);
}

static void next_measure(struct tui *tui)
{
    const struct profile *profile = tui->options.profile;
    measure_id id = tui->query.measure.id;
    do
        id = (id + 1) % (measure_id)profile->measures.count;
    while (id != MAIN_MEASURE && profile->measures.items[id].kind == MEASURE_INTERVALS);
    free(tui->measure_name);
    tui->options.filter->measure = tui->measure_name = xstrdup(measure_of(profile, id).name);
    tui->options.filter->wall = false;
    tui_take_stock(tui);
    tui_set_message(tui, xasprintf("Measure: %s", tui->measure_name));
}

static void toggle_recursion(struct tui *tui)
{
    toggle(tui, &tui->options.filter->collapse_recursion);
}

static void toggle_inlining(struct tui *tui)
{
    toggle(tui, &tui->options.filter->no_inline);
}

static void toggle_mine(struct tui *tui)
{
    toggle(tui, &tui->options.filter->shape.mine);
}

static void toggle_recent(struct tui *tui)
{
    toggle(tui, &tui->shows_recent);
}

static void toggle_pause(struct tui *tui)
{
    tui->is_paused = !tui->is_paused;
    if (!tui->is_paused)
        tui_take_stock(tui);
}

static void reset(struct tui *tui)
{
    history_reset(tui->options.history);
    tui->options.filter->time = (struct time_range){ 0 };
    tui->is_paused = false;
    tui_take_stock(tui);
}

static void accept_save(struct tui *tui, const char *path)
{
    SCOPED(free_guard) char *saved = NULL;
    struct error *error = strcmp(path, "-") == 0 ? error_create("standard output is the screen")
                                                 : history_save(tui->options.history, path, &saved);
    if (error)
        complain(tui, error_advise(error, "Press S to choose another place."));
    else
        tui_set_message(tui,
                        xasprintf("Saved %s. 'sps report --tui %s' shows it again.", saved, saved));
}

static void ask_where_to_save(struct tui *tui)
{
    tui->prompt = (struct prompt){ "Save as", DEFAULT_PROFILE_PATH, .accept = accept_save };
}

static void repaint(struct tui *tui)
{
    (void)tui;
    clearok(stdscr, true);
}

static void quit(struct tui *tui)
{
    tui->has_quit = true;
}

// clang-format off
const struct binding general_keys[] = {
    { { KEY_F(1), 'h', '?' }, "Help", "this help", show_help, NULL },
    { { '\t' }, NULL, "next screen; a digit chooses one", next_tab, NULL },
    { { KEY_BTAB }, NULL, "previous screen", previous_tab, NULL },
    { { KEY_UP, 'k', CONTROL('P') }, NULL, "up", go_up, NULL },
    { { KEY_DOWN, 'j', CONTROL('N') }, NULL, "down", go_down, NULL },
    { { KEY_PPAGE, 'b' }, NULL, "a page up", page_up, NULL },
    { { KEY_NPAGE, ' ' }, NULL, "a page down", page_down, NULL },
    { { KEY_HOME, 'g' }, NULL, "first row", go_to_first, NULL },
    { { KEY_END, 'G' }, NULL, "last row", go_to_last, NULL },
    { { 's', 'a' }, NULL, "source of the selected function", show_source, NULL },
    { { 'c' }, NULL, "its callers and callees", show_calls, NULL },
    { { KEY_F(5), 't' }, NULL, "switch between hotspots and tree", show_tree, NULL },
    { { '/', KEY_F(3) }, "Search", "search as you type", search_begin, NULL },
    { { 'n' }, NULL, "next match", search_next, NULL },
    { { 'N' }, NULL, "previous match", search_previous, NULL },
    { { 'f' }, "Focus", "keep only stacks with the selected function", focus_selected, NULL },
    { { 'm' }, "Mine", "only the program's own functions, or all", toggle_mine, NULL },
    { { 'p', 'Z' }, "Pause", "pause the screen, not the sampling", toggle_pause, is_live },
    { { 'r' }, "Recent/All", "recent samples, or all since the start", toggle_recent, is_live },
    { { 'x' }, "Ignore", "drop stacks with the selected function", ignore_selected, NULL },
    { { KEY_F(4), '\\', 'F' }, NULL, "keep only stacks that match a regex", ask_for_focus, NULL },
    { { 'X' }, NULL, "drop stacks that match a regex", ask_for_ignore, NULL },
    { { 'H' }, NULL, "count the selected function as its callers'", hide_selected, NULL },
    { { 'o' }, NULL, "start stacks at the selected function", root_at_selected, NULL },
    { { KEY_ESCAPE, KEY_BACKSPACE }, "Back", "go back, or drop one filter", go_back, NULL },
    { { 'u' }, NULL, "drop all filters", drop_filters, NULL },
    { { 'w' }, "CPU/Wall", "CPU time or wall time", toggle_wall, is_sampled },
    { { 'M' }, "Measure", "the next measure, such as allocated or live", next_measure, has_measures },
    { { 'R' }, NULL, "collapse recursion, or not", toggle_recursion, NULL },
    { { 'L' }, NULL, "show inlined calls, or not", toggle_inlining, NULL },
    { { 'z' }, "Reset", "forget all samples so far", reset, is_live },
    { { KEY_F(2), 'S' }, "Save", "save what was seen as a profile", ask_where_to_save, is_live },
    { { 'i' }, "Info", "how far to trust the samples", show_info, NULL },
    { { CONTROL('L') }, NULL, "draw the screen again", repaint, NULL },
    { { 'q', KEY_F(10) }, "Quit", "quit", quit, NULL },
    { .run = NULL },
};
// clang-format on
