#include "session/outputs/screen.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "report/live.h"
#include "session/launch.h"
#include "session/outputs/held_output.h"
#include "tui/terminal.h"

#define FIRST_REFRESH (150 * NS_PER_MS)
#define LEAST_RECENT (2 * NS_PER_SECOND)
#define TIME_TO_END (2 * NS_PER_SECOND)
#define EXIT_POLL (2 * NS_PER_MS)
#define TEXT_ROWS 20

struct screen {
    struct session_output output;
    struct screen_options options;
    struct history history;
    struct held_output held;
    uint64_t next_refresh;
    /** Since the last refresh. */
    bool has_lost_rows;
    bool is_renumbered;
    bool was_interrupted;
    /** It was the target's end that ended the session. */
    bool has_ended;

    // On a screen.
    struct tui *tui;
    /** Until the refresh after the next. The first ones come quickly, for an answer at once. */
    uint64_t pause;

    // As text.
    struct query query;
    unsigned refreshes;
};

/** It costs a refresh, so it waits for one that is due. */
static bool allows_compaction(void *self, bool is_urgent)
{
    (void)is_urgent;
    return clock_now() >= ((struct screen *)self)->next_refresh;
}

static void follow(void *self, const struct renumbering *renumbering)
{
    struct screen *screen = self;
    screen->has_lost_rows = true;
    screen->is_renumbered |= renumbering != NULL;
}

/** Returns whether the profile's rows have new ids since the last call. */
static bool update_history(struct screen *screen)
{
    history_update(&screen->history);
    bool is_renumbered = screen->is_renumbered;
    screen->has_lost_rows = screen->is_renumbered = false;
    return is_renumbered;
}

static void adopt_profile(struct screen *screen)
{
    struct tui_options *view = &screen->options.view;
    view->profile = screen->history.profile = session_profile(screen->output.session);
    view->history = &screen->history;
    view->recent_ns = MAX(screen->options.interval_ns, LEAST_RECENT);

    static const struct id_holder_ops ops = { .allows_compaction = allows_compaction,
                                              .follow = follow };
    struct retention *retention = session_retain(screen->output.session, RETENTION_OF_SCREEN);
    retention_add_holder(retention, &history_holder, &screen->history);
    retention_add_holder(retention, &ops, screen);
}

static bool is_told_to_end(const struct screen *screen)
{
    return screen->was_interrupted || terminal_end_signal();
}

static void await_last_names(struct screen *screen)
{
    struct session *session = screen->output.session;
    if (screen->options.interrupts)
        interrupts_await_names(screen->options.interrupts, session, true);
    else
        while (!session_await_names(session) && !terminal_end_signal())
            terminal_wait(NULL, 0, 0);
}

/** A program's events end a moment before its status can be had. */
static bool await_child(struct screen *screen, int *status_ret)
{
    uint64_t limit = clock_now() + TIME_TO_END;
    while (!session_child_status(screen->output.session, status_ret)) {
        if (clock_now() > limit)
            return false;
        usleep(EXIT_POLL / NS_PER_US);
        held_output_read(&screen->held);
    }
    return true;
}

static struct error *begin_screen(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    held_output_hand_over(&screen->held);
    adopt_profile(screen);
    struct error *error = terminal_open();
    if (error)
        return error;
    update_history(screen);
    screen->tui = tui_create(&screen->options.view);
    if (session_notice(output->session))
        tui_say(screen->tui, "%s", session_notice(output->session));
    screen->pause = MIN(FIRST_REFRESH, screen->options.interval_ns);
    screen->next_refresh = clock_now() + screen->pause;
    return NULL;
}

static void show_screen(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    held_output_read(&screen->held);
    if (screen->has_lost_rows || clock_now() >= screen->next_refresh) {
        screen->next_refresh = clock_now() + screen->pause;
        screen->pause = MIN(screen->pause + screen->pause / 2, screen->options.interval_ns);
        tui_refresh(screen->tui, update_history(screen));
    }
    output->is_done = !tui_step(screen->tui);
}

/** The last picture stays until the user quits. */
static void show_ending(struct screen *screen)
{
    await_last_names(screen);
    int status;
    SCOPED(free_guard)
    char *how = session_child(screen->output.session) && await_child(screen, &status)
                    ? xasprintf("exited with %d", shell_status(status))
                    : xstrdup("target exited");
    tui_refresh(screen->tui, update_history(screen));
    tui_end(screen->tui, how);
    while (tui_step(screen->tui)) {
        terminal_wait(&(struct pollfd){ screen->held.fd, POLLIN, 0 }, 1, WAIT_FOR_EVER);
        held_output_read(&screen->held);
    }
}

static struct error *finish_screen(struct session_output *output, struct error *error)
{
    struct screen *screen = (struct screen *)output;
    if (screen->has_ended && !error)
        show_ending(screen);
    tui_destroy(TAKE(screen->tui));
    terminal_close();
    return error;
}

static struct error *begin_text(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    adopt_profile(screen);
    if (session_notice(output->session))
        fprintf(stderr, "sps: %s\n", session_notice(output->session));
    query_init(&screen->query, screen->history.profile, screen->options.view.style);
    screen->next_refresh = clock_now() + screen->options.interval_ns;
    return NULL;
}

/** Returns false if it could not be written. */
static bool print_refresh(struct screen *screen)
{
    const struct tui_options *view = &screen->options.view;
    if (update_history(screen)) {
        query_deinit(&screen->query);
        query_init(&screen->query, view->profile, view->style);
    }
    struct stretch stretch = history_stretch(&screen->history, view->recent_ns);
    query_run_stretch(&screen->query, view->filter, &stretch);
    report_refresh(stdout, &screen->query, &screen->history, &stretch, view->least_share,
                   TEXT_ROWS);
    return screen->options.flush_text();
}

static void show_text(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    output->is_done = is_told_to_end(screen);
    if (!output->is_done && clock_now() >= screen->next_refresh) {
        output->is_done =
            !print_refresh(screen) || ++screen->refreshes == screen->options.refreshes;
        screen->next_refresh = MAX(screen->next_refresh + screen->options.interval_ns, clock_now());
    }
}

static struct error *finish_text(struct session_output *output, struct error *error)
{
    struct screen *screen = (struct screen *)output;
    if (screen->has_ended)
        await_last_names(screen);
    if (screen->has_ended && !error && !is_told_to_end(screen))
        print_refresh(screen);
    return error;
}

static void watch(struct session_output *output, struct wakeups *wakeups)
{
    struct screen *screen = (struct screen *)output;
    wakeups_add(wakeups, screen->held.fd);
    wakeups_by(wakeups, screen->next_refresh);
    if (!screen->options.interrupts)
        wakeups->wait = terminal_wait;
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    ((struct screen *)output)->was_interrupted |= interrupt == INTERRUPT_END;
}

static void stop(struct session_output *output)
{
    ((struct screen *)output)->has_ended = !output->is_done && session_is_over(output->session);
}

static void close_screen(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    query_deinit(&screen->query);
    history_deinit(&screen->history);
    held_output_deinit(&screen->held);
    free(screen);
}

static const struct session_output_ops screen_ops = {
    .begin = begin_screen,
    .show = show_screen,
    .watch = watch,
    .stop = stop,
    .finish = finish_screen,
    .close = close_screen,
};

static const struct session_output_ops text_ops = {
    .begin = begin_text,
    .show = show_text,
    .watch = watch,
    .hear = hear,
    .stop = stop,
    .finish = finish_text,
    .close = close_screen,
};

struct error *screen_output_create(const struct screen_options *options,
                                   struct session_options *launch, struct session_output **ret)
{
    struct screen *screen = xmalloc(sizeof *screen);
    *screen = (struct screen){ .output.ops = options->flush_text ? &text_ops : &screen_ops,
                               .options = *options,
                               .held = HELD_OUTPUT_INIT };
    struct error *error = NULL;
    if (launch->command && !options->flush_text) {
        error = held_output_open(&screen->held);
        launch->streams = screen->held.streams;
    }
    if (!options->interrupts)
        terminal_catch_signals();
    return session_output_opened(&screen->output, error, ret);
}

static int end_child(struct screen *screen)
{
    struct session *session = screen->output.session;
    // Events end before the program does if it becomes a set-user-ID one.
    if (screen->has_ended && screen->options.interrupts)
        return interrupts_await_program(screen->options.interrupts, session, true);
    int status;
    if (screen->has_ended ? await_child(screen, &status) : session_child_status(session, &status))
        return status;
    kill(session_child(session), SIGTERM);
    while (!await_child(screen, &status))
        kill(session_child(session), SIGKILL);
    return is_told_to_end(screen) ? status : EXIT_SUCCESS;
}

int screen_end_program(struct session_output *output)
{
    struct screen *screen = (struct screen *)output;
    int status = session_child(output->session) ? end_child(screen) : EXIT_SUCCESS;
    held_output_release(&screen->held);
    return status;
}
