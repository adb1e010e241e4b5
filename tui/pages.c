// Two screens of plain text: the help, made from the key tables, and how far to trust the samples.
#include "profile/query/trace_quality.h"
#include "tui/keys.h"
#include "tui/search.h"

enum {
    KEYS_COLUMNS = 16,
    HELP_COLUMNS = 64
};

struct line {
    enum style style;
    char *text;
};

struct state {
    /** Its rows are the lines that can be the first on the screen. */
    struct list list;
    VECTOR(struct line) lines;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_for_each (line, &state->lines)
        free(line->text);
    vector_deinit(&state->lines);
}

static void enter(struct tui *tui, void *opaque)
{
    (void)tui;
    struct state *state = opaque;
    state->list = (struct list){ 0 };
}

/** Takes over `text`, and breaks it at spaces to fit the screen. */
static void add(struct state *state, enum style style, char *text)
{
    SCOPED(free_guard) char *inert = text_inert(text);
    free(text);
    const char *rest = inert;
    do {
        size_t length = text_prefix(rest, (size_t)MAX(COLS - 2, KEYS_COLUMNS));
        const char *space = rest[length] ? memrchr(rest, ' ', length) : NULL;
        length = space ? (size_t)(space - rest) + 1 : length;
        vector_push(&state->lines, { style, xstrndup(rest, length) });
        rest += length;
    } while (*rest);
}

static void add_keys(struct state *state, const char *title, const struct binding *table)
{
    add(state, STYLE_GOOD, xstrdup(title));
    for (const struct binding *binding = table; binding->run; binding++) {
        SCOPED(free_guard) char *keys = xstrdup("");
        for (size_t i = 0; i < ARRAY_SIZE(binding->keys) && binding->keys[i]; i++)
            text_append(&keys, " ", "%s", format_key(binding->keys[i]).text);
        add(state, STYLE_PLAIN, xasprintf("  %-*s%s", KEYS_COLUMNS - 2, keys, binding->help));
    }
    add(state, STYLE_PLAIN, xstrdup(""));
}

static void build_help(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    deinit(state);
    add_keys(state, tui->screens[tui->last_tab]->title, tui->screens[tui->last_tab]->keys);
    add_keys(state, "Every screen", general_keys);
    for (enum screen_id id = 0; id < tui_tab_count(tui); id++)
        if (id != tui->last_tab)
            add_keys(state, tui->screens[id]->title, tui->screens[id]->keys);
    add(state, STYLE_GOOD, xstrdup("Mouse"));
    add(state, STYLE_PLAIN,
        xstrdup("  A click selects; a second one is Enter. The wheel scrolls."));
}

static void add_method(struct state *state, const struct profile *profile, bool has_probes,
                       const struct sample_counts *counts)
{

    SCOPED(free_guard) char *text = has_probes ? describe_probes(profile) : describe_stacks(counts);
    add(state, STYLE_PLAIN,
        xasprintf("%s: %s", has_probes ? "Probes" : "Stacks", *text ? text : "none yet"));
    add(state, STYLE_PLAIN,
        xasprintf("sps itself: %s of CPU time, %s of memory",
                  format_duration(profile->facts.own_cpu_ns).text,
                  format_size(profile->facts.own_peak_rss_bytes).text));
}

static void build_info(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    deinit(state);
    struct profile profile = tui_profile(tui);
    const struct sample_counts *counts = tui_counts(tui);
    add(state, STYLE_STRONG, xstrdup(tui->target));
    add(state, STYLE_PLAIN, describe_samples(&profile, counts));
    if (profile_has_times(&profile))
        add_method(state, &profile, query_has_call_counts(&tui->query), counts);

    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, &profile, counts);
    vector_for_each (warning, &warnings) {
        add(state, STYLE_PLAIN, xstrdup(""));
        add(state, STYLE_WARM, xasprintf("Note: %s", warning->cause));
        if (*warning->advice)
            add(state, STYLE_PLAIN, xstrdup(warning->advice));
    }
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    size_t height = (size_t)area.height - 1;
    size_t columns = tui->screen == SCREEN_HELP ? (size_t)MAX(COLS / HELP_COLUMNS, 1) : 1;
    size_t room = height * columns;
    state->list.count = MAX(state->lines.count, room) - room + 1;
    list_place(&state->list, (struct area){ area.y + 1, (int)height });
    size_t first = state->list.selected;

    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " %s. Esc goes back%s.", tui->screens[tui->screen]->title,
            first + room < state->lines.count ? "; Space shows more" : "");
    for (size_t i = 0; i < room && first + i < state->lines.count; i++) {
        const struct line *line = &state->lines.items[first + i];
        pen = pen_at(area.y + 1 + (int)(i % height), STYLE_PLAIN);
        pen.x = 1 + (int)(i / height) * HELP_COLUMNS;
        pen_put(&pen, search_matches(tui, line->text) ? STYLE_FOUND : line->style, "%s",
                line->text);
    }
}

static const char *line_text(const struct tui *tui, const void *opaque, size_t line)
{
    (void)tui;
    const struct state *state = opaque;
    return state->lines.items[line].text;
}

static bool find(struct tui *tui, void *opaque, int step)
{
    struct state *state = opaque;
    size_t line = state->list.selected;
    if (!search_items(tui, line_text, state->lines.count, step, &line))
        return false;
    list_select(&state->list, line);
    return true;
}

const struct screen help_screen = {
    .title = "Help",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .enter = enter,
    .build = build_help,
    .draw = draw,
    .find = find,
    .needs_no_samples = true,
};

const struct screen info_screen = {
    .title = "About these samples",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .enter = enter,
    .build = build_info,
    .draw = draw,
    .find = find,
    .needs_no_samples = true,
};
