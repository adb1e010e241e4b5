// What the screens and the frame around them share.
#pragma once

#include "profile/query/quality.h"
#include "tui/figures.h"
#include "tui/list.h"
#include "tui/options.h"
#include "tui/prompt.h"
#include "tui/terminal.h"

/** One table of these gives the dispatch, the help and the function bar. */
struct binding {
    /** The first is the one that the bar shows. */
    int keys[4];
    /** NULL to stay off the bar. */
    const char *bar;
    const char *help;
    void (*run)(struct tui *tui);
    /** NULL if it always does. */
    bool (*applies)(const struct tui *tui);
};

typedef const char *item_text(const struct tui *tui, const void *state, size_t item);

struct click {
    int y;
    int x;
    /** The button came up; it went down at `from_x`. */
    bool is_release;
    int from_x;
};

/** A screen's state is zeroed at first, and starts with a struct list. The first three
 * functions are required. */
struct screen {
    const char *title;
    size_t state_size;
    void (*deinit)(void *state);
    /** The user has come to it. `tui->function` is what was selected where they came from. */
    void (*enter)(struct tui *tui, void *state);
    /** Reads the query. Only this may read samples. */
    void (*build)(struct tui *tui, void *state);
    /** `area` includes the line for the columns' headings. */
    void (*draw)(struct tui *tui, void *state, struct area area);
    name_id (*function)(const void *state);
    /** What a search looks at. */
    item_text *row_text;
    /** Takes the place of a search through the rows. `step` is 0 while the user types. */
    bool (*find)(struct tui *tui, void *state, int step);
    /** Takes the place of selecting a row. */
    void (*click)(struct tui *tui, void *state, struct click click);
    /** They come before the general keys, and end with an empty entry. */
    const struct binding *keys;
    /** It has something to show when no sample passes the filter. */
    bool needs_no_samples;
};

enum screen_id {
    SCREEN_HOTSPOTS,
    SCREEN_TREE,
    SCREEN_CALLS,
    SCREEN_FLAME,
    SCREEN_THREADS,
    SCREEN_TIMELINE,
    SCREEN_SOURCE,
    /** The order of single calls, or with wall time the locks. Other profiles lack it. */
    SCREEN_SPECIAL,
    TAB_COUNT,
    SCREEN_HELP = TAB_COUNT,
    SCREEN_INFO,
    SCREEN_COUNT,
};

extern const struct screen hotspots_screen, tree_screen, calls_screen, flame_screen, threads_screen,
    timeline_screen, source_screen, order_screen, locks_screen, help_screen, info_screen;

struct tui {
    struct tui_options options;
    /** By id. */
    const struct screen *screens[SCREEN_COUNT];
    struct query query;
    /** Counts the query's runs. */
    uint64_t run_count;
    bool query_is_stale;

    enum screen_id screen;
    /** Where Escape leads from the source, the help and the information. */
    enum screen_id last_tab;
    enum screen_id before_source;
    void *states[SCREEN_COUNT];
    /** The run that each screen was built from; 0 to have it built again. */
    uint64_t built_from[SCREEN_COUNT];
    name_id function;

    struct prompt prompt;
    char *search;
    char *message;
    int pressed_x;
    bool has_quit;

    /** As of the last refresh. For a stored profile, both are all of it. */
    struct stretch all;
    struct stretch recent;
    /** For a stored profile. */
    struct sample_counts counts;
    bool shows_recent;
    bool is_paused;
    /** NULL while the target runs. */
    char *ending;
    char *target;
    /** Of the measure that the user has chosen by key, or NULL. */
    char *measure_name;
    size_t warning_count;
};

static inline void *tui_state(const struct tui *tui)
{
    return tui->states[tui->screen];
}

static inline struct list *tui_list(const struct tui *tui)
{
    return tui_state(tui);
}

static inline enum screen_id tui_tab_count(const struct tui *tui)
{
    return query_has_single_calls(&tui->query) || profile_has_wall_time(tui->options.profile)
               ? TAB_COUNT
               : SCREEN_SPECIAL;
}

static inline const char *tui_name(const struct tui *tui, name_id name)
{
    return name_text(&tui->query.names, name);
}

static inline const struct sample_counts *tui_counts(const struct tui *tui)
{
    return tui->options.history ? &tui->options.history->counts : &tui->counts;
}

static inline uint64_t tui_least_weight(const struct tui *tui)
{
    return MAX((uint64_t)(tui->options.least_share * (double)tui->query.weight), 1);
}

/** The profile with the facts that the user should see. Only read it. */
struct profile tui_profile(const struct tui *tui);
void tui_show(struct tui *tui, enum screen_id screen);
/** Has the current screen built again before it is drawn. */
void tui_rebuild(struct tui *tui);
name_id tui_selected_function(const struct tui *tui);
/** Counts the samples and the warnings anew, and has the query run again. */
void tui_take_stock(struct tui *tui);
/** Takes over a line, and shows it until the next key. */
void tui_set_message(struct tui *tui, char *message);

static inline bool binding_applies(const struct binding *binding, const struct tui *tui)
{
    return !binding->applies || binding->applies(tui);
}

// A general key that some screens put on the bar.
void show_source(struct tui *tui);
#define SOURCE_BINDING(...)                                                                        \
    {                                                                                              \
        { __VA_ARGS__ }, "Source", "source of the selected function", show_source, NULL            \
    }
