#include "tui/tui.h"

#include "tui/frame.h"
#include "tui/keys.h"

enum {
    WHEEL_ROWS = 3,
    FEW_NAMES = 1 << 16,
};

static const struct screen *const screens[SCREEN_COUNT] = {
    [SCREEN_HOTSPOTS] = &hotspots_screen, [SCREEN_TREE] = &tree_screen,
    [SCREEN_CALLS] = &calls_screen,       [SCREEN_FLAME] = &flame_screen,
    [SCREEN_THREADS] = &threads_screen,   [SCREEN_TIMELINE] = &timeline_screen,
    [SCREEN_SOURCE] = &source_screen,     [SCREEN_HELP] = &help_screen,
    [SCREEN_INFO] = &info_screen,         [SCREEN_SPECIAL] = &order_screen,
};

/** Runs the query and builds the current screen, if they are stale. */
static void catch_up(struct tui *tui)
{
    // A live profile has grown since the last run, and a screen must not read past what that saw.
    bool is_built = tui->built_from[tui->screen] == tui->run_count;
    if (tui->query_is_stale || (!is_built && tui->options.history)) {
        query_run_stretch(&tui->query, tui->options.filter,
                          tui->shows_recent ? &tui->recent : &tui->all);
        tui->query_is_stale = false;
        tui->run_count++;
    }
    if (tui->built_from[tui->screen] != tui->run_count)
        tui->screens[tui->screen]->build(tui, tui_state(tui));
    tui->built_from[tui->screen] = tui->run_count;
}

static void redraw(struct tui *tui)
{
    catch_up(tui);
    frame_draw(tui);
}

struct tui *tui_create(const struct tui_options *options)
{
    struct tui *tui = xcalloc(1, sizeof *tui);
    tui->options = *options;
    memcpy(tui->screens, screens, sizeof screens);
    if (profile_has_wall_time(options->profile))
        tui->screens[SCREEN_SPECIAL] = &locks_screen;
    tui->shows_recent = options->history;
    query_init(&tui->query, options->profile, options->style);
    tui->query.allows_doubles = !options->history;
    for (enum screen_id id = 0; id < SCREEN_COUNT; id++)
        tui->states[id] = xcalloc(1, tui->screens[id]->state_size);
    tui_take_stock(tui);
    redraw(tui);
    return tui;
}

void tui_destroy(struct tui *tui)
{
    if (!tui)
        return;
    for (enum screen_id id = 0; id < SCREEN_COUNT; id++) {
        tui->screens[id]->deinit(tui->states[id]);
        free(tui->states[id]);
    }
    query_deinit(&tui->query);
    sample_counts_deinit(&tui->counts);
    free(tui->search);
    free(tui->message);
    free(tui->ending);
    free(tui->target);
    if (tui->measure_name)
        tui->options.filter->measure = NULL;
    free(tui->measure_name);
    free(tui);
}

void tui_say(struct tui *tui, const char *format, ...)
{
    tui_set_message(tui, FORMAT_ARGUMENTS(format));
}

static const struct binding *find_binding(const struct tui *tui, const struct binding *table,
                                          int key)
{
    for (const struct binding *binding = table; binding && binding->run; binding++)
        for (size_t i = 0; i < ARRAY_SIZE(binding->keys); i++)
            if (binding->keys[i] == key && binding_applies(binding, tui))
                return binding;
    return NULL;
}

static void press(struct tui *tui, int key)
{
    const struct binding *binding = find_binding(tui, tui->screens[tui->screen]->keys, key);
    if (!binding)
        binding = find_binding(tui, general_keys, key);
    if (binding)
        binding->run(tui);
    else if (key >= '1' && key < '1' + (int)tui_tab_count(tui))
        tui_show(tui, (enum screen_id)(key - '1'));
}

static void type(struct tui *tui, int key)
{
    struct prompt *prompt = &tui->prompt;
    if (key == '\n' || key == KEY_ESCAPE) {
        prompt->question = NULL;
        if (key == '\n' && *prompt->text && prompt->accept)
            prompt->accept(tui, prompt->text);
        if (key == KEY_ESCAPE && prompt->preview)
            prompt->preview(tui, "");
    } else if (!prompt_edit(prompt, key)) {
        press(tui, key);
    } else if (prompt->preview) {
        prompt->preview(tui, prompt->text);
    }
}

static void click(struct tui *tui, struct click click)
{
    const struct screen *screen = tui->screens[tui->screen];
    struct list *list = tui_list(tui);
    size_t row;
    if (!click.is_release && frame_click(tui, click.y, click.x))
        return;
    if (screen->click) {
        screen->click(tui, tui_state(tui), click);
    } else if (!click.is_release && list_row_at(list, click.y, &row)) {
        bool is_second = list->is_pinned && row == list->selected;
        list_select(list, row);
        if (is_second)
            press(tui, '\n');
    }
}

static void use_mouse(struct tui *tui)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return;
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
        for (int i = 0; i < WHEEL_ROWS; i++)
            press(tui, event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
    } else if (event.bstate & BUTTON1_PRESSED) {
        free(TAKE(tui->message));
        tui->pressed_x = event.x;
        click(tui, (struct click){ event.y, event.x, false, event.x });
    } else if (event.bstate & BUTTON1_RELEASED) {
        click(tui, (struct click){ event.y, event.x, true, tui->pressed_x });
    }
}

bool tui_step(struct tui *tui)
{
    for (int key; !tui->has_quit && (key = terminal_read_key());) {
        if (key == KEY_MOUSE) {
            use_mouse(tui);
        } else if (key == KEY_RESIZE) {
            tui_rebuild(tui);
        } else {
            free(TAKE(tui->message));
            (tui->prompt.question ? type : press)(tui, key);
        }
        redraw(tui);
    }
    return !tui->has_quit && !terminal_end_signal();
}

/** The screens hold names, so those stay; until most are of labels or code that are long gone. */
static void forget_ids(struct tui *tui)
{
    tui->query_is_stale = true;
    if (tui->query.names.all.count < 2 * tui->options.profile->functions.count + FEW_NAMES) {
        resolver_forget(&tui->query.resolver);
        names_forget_functions(&tui->query.names);
        return;
    }
    SCOPED(free_guard) char *selected = xstrdup(tui_name(tui, tui_selected_function(tui)));
    for (enum screen_id id = 0; id < SCREEN_COUNT; id++) {
        tui->screens[id]->deinit(tui->states[id]);
        memset(tui->states[id], 0, tui->screens[id]->state_size);
    }
    query_deinit(&tui->query);
    query_init(&tui->query, tui->options.profile, tui->options.style);
    tui->function = names_intern(&tui->query.names, selected);
    if (tui->screens[tui->screen]->enter)
        tui->screens[tui->screen]->enter(tui, tui_state(tui));
}

void tui_refresh(struct tui *tui, bool is_renumbered)
{
    if (is_renumbered)
        forget_ids(tui);
    if (!tui->is_paused)
        tui_take_stock(tui);
    redraw(tui);
}

void tui_end(struct tui *tui, const char *how)
{
    free(tui->ending);
    tui->ending = xstrdup(how);
    // A program's last moments are seldom what it was slow in.
    if (!tui->is_paused)
        tui->shows_recent = false;
    tui_refresh(tui, false);
}
