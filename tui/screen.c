#include "tui/screen.h"

struct profile tui_profile(const struct tui *tui)
{
    return tui->options.history ? history_view(tui->options.history) : *tui->options.profile;
}

void tui_take_stock(struct tui *tui)
{
    const struct history *history = tui->options.history;
    struct profile profile = tui_profile(tui);
    if (history) {
        tui->all = history_stretch(history, 0);
        tui->recent = history_stretch(history, tui->options.recent_ns);
    } else {
        struct measure measure =
            measure_of(&profile, filter_measure(tui->options.filter, &profile));
        sample_counts_deinit(&tui->counts);
        tui->counts = count_samples(&profile, measure.id);
        tui->all = tui->recent = (struct stretch){
            .time = { 0, recording_end(&profile) },
            .samples = tui->counts.samples,
            .gaps = gaps_find(&profile, &measure, &profile.facts, tui->counts.weight),
        };
    }
    free(tui->target);
    tui->target = describe_target(&profile);
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, &profile, tui_counts(tui));
    tui->warning_count = warnings.count;
    tui->query_is_stale = true;
}

void tui_rebuild(struct tui *tui)
{
    tui->built_from[tui->screen] = 0;
}

name_id tui_selected_function(const struct tui *tui)
{
    const struct screen *screen = tui->screens[tui->screen];
    name_id name = screen->function ? screen->function(tui_state(tui)) : NO_NAME;
    return name ? name : tui->function;
}

void tui_show(struct tui *tui, enum screen_id screen)
{
    if (screen == tui->screen)
        return;
    tui->function = tui_selected_function(tui);
    if (screen == SCREEN_SOURCE && tui->screen < TAB_COUNT)
        tui->before_source = tui->screen;
    bool comes_back = tui->screen >= TAB_COUNT && screen == tui->last_tab;
    if (screen < TAB_COUNT)
        tui->last_tab = screen;
    tui->screen = screen;
    if (tui->screens[screen]->enter && !comes_back) {
        tui->screens[screen]->enter(tui, tui_state(tui));
        tui_rebuild(tui);
    }
}

void show_source(struct tui *tui)
{
    tui_show(tui, SCREEN_SOURCE);
}

void tui_set_message(struct tui *tui, char *message)
{
    free(tui->message);
    tui->message = message;
}
