#include "tui/frame.h"

#include "base/clock.h"
#include "tui/keys.h"

enum {
    TITLE_LINE,
    STATUS_LINE,
    TABS_LINE,
    FIRST_SCREEN_LINE,
    LINES_BELOW = 2
};

struct button {
    const struct binding *binding;
    int x;
    int end;
};

struct buttons {
    VECTOR_FIELDS(struct button);
};

/** Such as "CPU time, last 2.00 s". The caller frees it. */
static char *describe_scope(const struct tui *tui)
{
    const struct profile *profile = tui->options.profile;
    const struct filter *filter = tui->options.filter;
    const struct measure *measure = &tui->query.measure;
    char *text = xasprintf("%s %s", format_weight(measure, tui->query.weight).text,
                           filter->wall ? "wall time" : measure->title);
    struct time_range time = tui->query.time;
    bool is_recent = tui->shows_recent && !filter->time.from && !filter->time.to;
    if (measure->kind == MEASURE_HEAP && heap_measure_of(profile, measure->id) == HEAP_LIVE)
        text_append(&text, " ", "after %s", format_duration(time.to).text); // however old
    else if (profile_has_times(profile) && time.to > time.from + 1) // else it has only just begun
        text_append(&text, " ", "in %s%s", is_recent ? "the last " : "",
                    format_duration(time.to - time.from).text);
    if (filter->collapse_recursion)
        text_append(&text, ", ", "collapsed");
    if (filter->no_inline)
        text_append(&text, ", ", "no inlining");
    return text;
}

static void draw_title(const struct tui *tui)
{
    SCOPED(free_guard) char *scope = describe_scope(tui);
    struct pen pen = pen_at(TITLE_LINE, STYLE_PLAIN);
    pen_put(&pen, STYLE_GOOD, " %s ", tui->options.history ? "sps-top" : "sps");
    pen_column(&pen, STYLE_STRONG, tui->target, pen_room(&pen) - (int)text_width(scope) - 3);
    pen_put(&pen, STYLE_PLAIN, "  %s", scope);
}

static void draw_state(const struct tui *tui, const struct profile_facts *facts, struct pen *pen)
{
    if (tui->is_paused)
        pen_put(pen, STYLE_HOT, " paused ");
    else if (tui->ending)
        pen_put(pen, STYLE_HOT, " %s ", tui->ending);
    else if (tui->options.history)
        pen_put(pen, facts->ready ? STYLE_GOOD : STYLE_WARM,
                facts->ready ? " ready " : " warming up ");

    uint64_t length = tui->recent.time.to - tui->recent.time.from;
    if (tui->options.history && !tui->ending)
        pen_put(pen, STYLE_PLAIN, " %s samples/s ",
                format_count(tui->recent.samples * NS_PER_SECOND / length).text);
    else
        pen_put(pen, STYLE_PLAIN, " %s sample%s ", format_count(tui->all.samples).text,
                plural(tui->all.samples));
}

static void draw_sampling(const struct tui *tui, struct pen *pen)
{
    struct profile_facts facts = tui_profile(tui).facts;
    const struct sample_counts *counts = tui_counts(tui);
    draw_state(tui, &facts, pen);
    uint64_t lost = facts.lost_samples[counts->measure];
    pen_put(pen, lost ? STYLE_HOT : STYLE_PLAIN, " %s lost ", format_count(lost).text);
    if (facts.throttles)
        pen_put(pen, STYLE_HOT, " throttled ");
    uint64_t whole = counts->by_kind[STACK_KIND_COMPLETE] + counts->by_kind[STACK_KIND_JOINED];
    if (counts->samples)
        pen_put(pen, share_of(whole, counts->samples) < 0.95 ? STYLE_WARM : STYLE_PLAIN,
                " stacks %s complete ", format_percent(whole, counts->samples).text);
}

static void draw_tracing(const struct tui *tui, struct pen *pen)
{
    const struct profile_facts *facts = &tui->options.profile->facts;
    pen_put(pen, STYLE_PLAIN, " %s call%s  probes %s a call ", format_count(tui->all.samples).text,
            plural(tui->all.samples), format_duration(facts->probe_ns).text);
    if (facts->missing_exits)
        pen_put(pen, STYLE_WARM, " %s exit%s repaired ", format_count(facts->missing_exits).text,
                plural(facts->missing_exits));
}

static void draw_status(const struct tui *tui)
{
    struct pen pen = pen_at(STATUS_LINE, STYLE_PLAIN);
    if (query_has_call_counts(&tui->query))
        draw_tracing(tui, &pen);
    else if (measure_is_unwound(&tui->query.measure))
        draw_sampling(tui, &pen);
    else
        pen_put(&pen, STYLE_PLAIN, " folded stacks, with no times ");
    if (tui->warning_count)
        pen_put(&pen, STYLE_WARM, " %zu note%s (i)", tui->warning_count,
                plural(tui->warning_count));
}

static int tab_width(const struct tui *tui, enum screen_id id)
{
    return (int)(strlen(tui->screens[id]->title) + strlen(" 1 ")) + (COLS >= 80);
}

static void draw_tabs(const struct tui *tui)
{
    struct pen pen = pen_at(TABS_LINE, STYLE_PLAIN);
    for (enum screen_id id = 0; id < tui_tab_count(tui); id++) {
        bool is_shown = id == tui->screen;
        pen.override = is_shown ? STYLE_HEADING : STYLE_PLAIN;
        pen_put(&pen, STYLE_STRONG, "%c%d", is_shown ? '[' : ' ', id + 1);
        pen_put(&pen, STYLE_PLAIN, "%s%s%c", COLS >= 80 ? " " : "", tui->screens[id]->title,
                is_shown ? ']' : ' ');
    }
}

static void draw_detail(const struct tui *tui)
{
    struct pen pen = pen_at(LINES - LINES_BELOW, STYLE_PLAIN);
    if (tui->message) {
        pen_put(&pen, STYLE_HOT, " %s", tui->message);
        return;
    }
    SCOPED(free_guard) char *filter = filter_describe(tui->options.filter);
    if (*filter) {
        SCOPED(free_guard) char *fitted = text_fit(filter, (size_t)COLS * 3 / 4);
        pen_put(&pen, STYLE_FOUND, " Filter: %s ", fitted);
    }
    const struct screen *screen = tui->screens[tui->screen];
    name_id name = screen->function ? screen->function(tui_state(tui)) : NO_NAME;
    if (!name)
        return;
    const struct names *names = &tui->query.names;
    SCOPED(free_guard) char *text = xasprintf(" %s", name_in_full(names, name));
    if (*name_module(names, name))
        text_append(&text, " ", "in %s", name_module(names, name));
    pen_column(&pen, STYLE_FAINT, text, pen_room(&pen));
}

static void add_buttons(const struct tui *tui, const struct binding *binding, int limit,
                        size_t most, struct buttons *buttons)
{
    for (; binding && binding->run && most; binding++, most--) {
        if (!binding->bar || !binding_applies(binding, tui))
            continue;
        int x = buttons->count ? vector_last(buttons).end : 0;
        int end = x + (int)(strlen(format_key(binding->keys[0]).text) + strlen(binding->bar)) + 2;
        if (end > limit)
            return;
        vector_push(buttons, { binding, x, end });
    }
}

/** Help, the screen's own keys, as many general ones as fit, and Quit, which is the last of them.
 */
static void lay_out_bar(const struct tui *tui, struct buttons *ret)
{
    size_t count = 0;
    while (general_keys[count].run)
        count++;
    int limit = COLS - (int)strlen(" qQuit ");
    add_buttons(tui, general_keys, limit, 1, ret);
    add_buttons(tui, tui->screens[tui->screen]->keys, limit, SIZE_MAX, ret);
    add_buttons(tui, general_keys + 1, limit, count - 2, ret);
    add_buttons(tui, general_keys + count - 1, COLS, 1, ret);
}

static void draw_bar(const struct tui *tui)
{
    struct pen pen = pen_at(LINES - 1, STYLE_PLAIN);
    if (tui->prompt.question) {
        prompt_draw(&tui->prompt, &pen);
        return;
    }
    SCOPED(vector_guard) struct buttons buttons = { 0 };
    lay_out_bar(tui, &buttons);
    vector_for_each (button, &buttons) {
        pen_put(&pen, STYLE_STRONG, " %s ", format_key(button->binding->keys[0]).text);
        pen_put(&pen, STYLE_BAR, "%s", button->binding->bar);
    }
}

static void draw_emptiness(const struct tui *tui, struct area area)
{
    SCOPED(free_guard)
    char *no_match = xasprintf("No %s matches the filter.", tui->query.measure.noun);
    const char *lines[2] = { "No samples yet.",
                             "If the target is idle, --wall shows where it waits." };
    if (!filter_keeps_all(tui->options.filter)) {
        lines[0] = no_match;
        lines[1] = "Esc drops one filter, and u drops all.";
    } else if (tui->all.samples && tui->shows_recent) {
        lines[0] = "No recent samples: the target is idle.";
        lines[1] = "r shows all since the start.";
    } else if (tui->ending) {
        lines[0] = "The target ended before it gave a sample.";
        lines[1] = "q quits.";
    } else if (tui->query.measure.intervals) {
        lines[1] = "w shows where it waits.";
    }
    for (int i = 0; i < 2; i++) {
        struct pen pen = pen_at(area.y + 1 + i, STYLE_PLAIN);
        pen_put(&pen, i ? STYLE_FAINT : STYLE_PLAIN, "  %s", lines[i]);
    }
}

void frame_draw(struct tui *tui)
{
    if (!begin_drawing())
        return;
    const struct screen *screen = tui->screens[tui->screen];
    struct area area = { FIRST_SCREEN_LINE, LINES - FIRST_SCREEN_LINE - LINES_BELOW };
    if (tui->query.weight || screen->needs_no_samples)
        screen->draw(tui, tui_state(tui), area);
    else
        draw_emptiness(tui, area);
    draw_title(tui);
    draw_status(tui);
    draw_tabs(tui);
    draw_detail(tui);
    draw_bar(tui);
    refresh();
}

bool frame_click(struct tui *tui, int y, int x)
{
    if (y == TABS_LINE) {
        enum screen_id id = 0;
        while (id < tui_tab_count(tui) && (x -= tab_width(tui, id)) >= 0)
            id++;
        if (id < tui_tab_count(tui))
            tui_show(tui, id);
    } else if (y == LINES - 1 && !tui->prompt.question) {
        SCOPED(vector_guard) struct buttons buttons = { 0 };
        lay_out_bar(tui, &buttons);
        vector_for_each (button, &buttons)
            if (x >= button->x && x < button->end)
                button->binding->run(tui);
    }
    return y < FIRST_SCREEN_LINE || y >= LINES - LINES_BELOW;
}
