// sps top, which is also the program sps-top
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/processes.h"
#include "cli/program.h"
#include "cli/target.h"
#include "report/live.h"
#include "session/interrupt.h"
#include "session/launch.h"
#include "session/outputs/held_output.h"
#include "tui/terminal.h"
#include "tui/tui.h"

#define FIRST_REFRESH (150 * NS_PER_MS)
#define LEAST_RECENT (2 * NS_PER_SECOND)
#define SHORTEST_INTERVAL (50 * NS_PER_MS)
#define TIME_TO_END (2 * NS_PER_SECOND)
#define EXIT_POLL (2 * NS_PER_MS)
enum {
    BATCH_ROWS = 20
};

struct settings {
    struct target target;
    struct filter_settings filters;
    uint64_t interval_ns;
    bool batch;
    unsigned refreshes;
};

struct top {
    struct settings settings;
    struct session *session;
    struct retention *retention;
    struct history history;
    bool is_renumbered;
    struct held_output held;
    /** Only for a program that has the terminal, as it does with --batch. */
    struct interrupts interrupts;
    bool was_interrupted;
    bool has_ended;
    /** Only one of the two is used. */
    struct tui *tui;
    struct query batch_query;
};

static void top_deinit(struct top *top)
{
    query_deinit(&top->batch_query);
    history_deinit(&top->history);
    session_destroy(top->session);
    interrupts_deinit(&top->interrupts);
    held_output_deinit(&top->held);
    filter_settings_deinit(&top->settings.filters);
    target_deinit(&top->settings.target);
}

static uint64_t recent_ns(const struct top *top)
{
    return MAX(top->settings.interval_ns, LEAST_RECENT);
}

static void follow(void *self, const struct renumbering *renumbering)
{
    ((struct top *)self)->is_renumbered |= renumbering != NULL;
}

static void begin_history(struct top *top)
{
    static const struct id_holder_ops ops = { .follow = follow };
    top->history.profile = session_profile(top->session);
    top->retention = session_retain(top->session, RETENTION_OF_SCREEN);
    retention_add_holder(top->retention, &history_holder, &top->history);
    retention_add_holder(top->retention, &ops, top);
}

/** Returns whether the profile's rows have new ids. */
static bool update_history(struct top *top)
{
    top->is_renumbered = false;
    history_update(&top->history);
    retention_step(top->retention);
    return top->is_renumbered;
}

static bool relays_signals(const struct top *top)
{
    return top->settings.batch && top->settings.target.session.command;
}

static bool is_told_to_end(const struct top *top)
{
    return top->was_interrupted || terminal_end_signal();
}

/** Waits for a key, a signal, `deadline`, or one of the two in `watched`. */
static void await_news(struct top *top, struct pollfd *watched, uint64_t deadline)
{
    if (!relays_signals(top)) {
        terminal_wait(watched, 2, deadline);
        return;
    }
    struct pollfd both[] = { watched[0], { top->interrupts.fd, POLLIN, 0 } };
    uint64_t now = clock_now();
    struct timespec timeout = timespec_from_ns(deadline - MIN(deadline, now));
    ppoll(both, ARRAY_SIZE(both), &timeout, NULL);
    watched[0] = both[0];
    top->was_interrupted |= both[1].revents && interrupts_take(&top->interrupts) == INTERRUPT_END;
}

static void await_last_names(struct top *top)
{
    if (relays_signals(top))
        interrupts_await_session_names(&top->interrupts, top->session, true);
    else
        while (!session_await_names(top->session) && !terminal_end_signal())
            terminal_wait(NULL, 0, 0);
}

/** Waits for a key, for samples or for `deadline`, and takes in what has happened. */
static struct error *step(struct top *top, uint64_t deadline)
{
    struct pollfd watched[] = { { top->has_ended ? -1 : session_fd(top->session), POLLIN, 0 },
                                { top->held.fd, POLLIN, 0 } };
    await_news(top, watched, deadline);
    if (watched[1].revents)
        held_output_read(&top->held);
    if (top->has_ended || (!watched[0].revents && clock_now() < deadline))
        return NULL;
    struct error *error = session_step(top->session);
    if (error || !session_is_over(top->session))
        return error;
    top->has_ended = true;
    error = session_stop(top->session);
    await_last_names(top);
    return error;
}

/** A program's events end a moment before its status can be had. */
static bool await_child(struct top *top, int *status_ret)
{
    uint64_t limit = clock_now() + TIME_TO_END;
    while (!session_child_status(top->session, status_ret)) {
        if (clock_now() > limit)
            return false;
        usleep(EXIT_POLL / NS_PER_US);
        held_output_read(&top->held);
    }
    return true;
}

static void show_ending(struct top *top)
{
    int status;
    SCOPED(free_guard)
    char *how = session_child(top->session) && await_child(top, &status)
                    ? xasprintf("exited with %d", shell_status(status))
                    : xstrdup("target exited");
    tui_refresh(top->tui, update_history(top));
    tui_end(top->tui, how);
}

static struct error *follow_on_screen(struct top *top)
{
    // The first refreshes come quickly, for an answer at once.
    uint64_t pause = MIN(FIRST_REFRESH, top->settings.interval_ns), deadline = clock_now() + pause;
    while (tui_step(top->tui)) {
        struct error *error = step(top, deadline);
        if (error)
            return error;
        if (top->has_ended && deadline != WAIT_FOR_EVER) {
            deadline = WAIT_FOR_EVER;
            show_ending(top);
        } else if (clock_now() >= deadline) {
            deadline = clock_now() + pause;
            pause = MIN(pause + pause / 2, top->settings.interval_ns);
            tui_refresh(top->tui, update_history(top));
        }
    }
    return NULL;
}

static struct error *watch_on_screen(struct top *top)
{
    struct filter_settings *filters = &top->settings.filters;
    struct error *error = terminal_open();
    if (error)
        return error;
    update_history(top);
    top->tui = tui_create(&(struct tui_options){ .profile = top->history.profile,
                                                 .filter = &filters->filter,
                                                 .style = filters->style,
                                                 .least_share = least_share_or(filters, 0),
                                                 .code = &filters->code,
                                                 .history = &top->history,
                                                 .recent_ns = recent_ns(top) });
    if (session_notice(top->session))
        tui_say(top->tui, "%s", session_notice(top->session));
    error = follow_on_screen(top);
    tui_destroy(top->tui);
    terminal_close();
    return error;
}

static void print_refresh(struct top *top)
{
    if (update_history(top)) {
        query_deinit(&top->batch_query);
        query_init(&top->batch_query, top->history.profile, top->settings.filters.style);
    }
    struct stretch stretch = history_stretch(&top->history, recent_ns(top));
    query_run_stretch(&top->batch_query, &top->settings.filters.filter, &stretch);
    report_refresh(stdout, &top->batch_query, &top->history, &stretch,
                   least_share_or(&top->settings.filters, 0), BATCH_ROWS);
}

static struct error *watch_as_text(struct top *top)
{
    if (session_notice(top->session))
        fprintf(stderr, "sps: %s\n", session_notice(top->session));
    query_init(&top->batch_query, top->history.profile, top->settings.filters.style);
    uint64_t deadline = clock_now();
    for (unsigned done = 0; !top->settings.refreshes || done < top->settings.refreshes; done++) {
        deadline = MAX(deadline + top->settings.interval_ns, clock_now() + 1);
        do {
            struct error *error = step(top, deadline);
            if (error || is_told_to_end(top))
                return error;
        } while (!top->has_ended && clock_now() < deadline);
        print_refresh(top);
        if (!program_flush() || top->has_ended)
            break;
    }
    return NULL;
}

/** Ends a launched program that still runs. Returns its wait status, or 0 if the user quit. */
static int end_child(struct top *top)
{
    // Events end before the program does if it becomes a set-user-ID one.
    if (top->has_ended && relays_signals(top))
        return interrupts_await_session_program(&top->interrupts, top->session, true);
    int status;
    if (top->has_ended ? await_child(top, &status) : session_child_status(top->session, &status))
        return status;
    error_destroy(session_stop(top->session));
    kill(session_child(top->session), SIGTERM);
    while (!await_child(top, &status))
        kill(session_child(top->session), SIGKILL);
    return is_told_to_end(top) ? status : EXIT_SUCCESS;
}

static struct error *ask_for_target(struct target *target)
{
    struct error *error = terminal_open();
    if (error)
        return error;
    pid_t pid = pick_process(list_processes);
    terminal_close();
    if (pid)
        vector_push(&target->pids, (uint32_t)pid);
    target_resolve(target, &top_command, (char *[]){ NULL });
    return NULL;
}

static struct error *start(struct top *top, int *status_ret)
{
    struct session_options *options = &top->settings.target.session;
    if (options->command && !top->settings.batch) {
        struct error *error = held_output_open(&top->held);
        if (error)
            return error;
        options->streams = top->held.streams;
    }
    if (relays_signals(top)) {
        struct error *error = interrupts_init(&top->interrupts, true);
        if (error)
            return error;
        top->interrupts.relays_user_signals = true;
        options->relay = &top->interrupts.relay;
    } else {
        terminal_catch_signals();
    }
    struct error *error = session_start(options, &top->session, status_ret);
    held_output_hand_over(&top->held);
    if (!error)
        begin_history(top);
    return error;
}

/** Returns whether the user named a target. */
static bool parse(struct settings *settings, int argc, char **argv)
{
    char **operands = command_parse(&top_command, argc, argv, settings);
    bool has_target = target_resolve(&settings->target, &top_command, operands);
    settings->batch |= settings->refreshes > 0;
    settings->filters.filter.wall = settings->target.session.wall;
    if (settings->interval_ns < SHORTEST_INTERVAL)
        command_misused(&top_command, error_create("--interval: the shortest is 50ms"));
    if (settings->filters.filter.cgroups.count && !settings->target.session.whole_machine)
        command_misused(&top_command, error_create("--cgroup needs -a"));
    if (!has_target && settings->batch)
        command_misused(&top_command,
                        error_create("name a command to run, or a process with -p, or give -a"));
    return has_target;
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    SCOPED(top_deinit)
    struct top top = {
        .settings = { .filters = FILTER_SETTINGS_INIT, .interval_ns = NS_PER_SECOND },
        .held = HELD_OUTPUT_INIT,
        .interrupts.fd = -1,
    };
    struct target *target = &top.settings.target;
    bool has_target = parse(&top.settings, argc, argv);
    int failure = target->session.command ? EXIT_OWN_FAILURE : EXIT_FAILURE, status = 0;
    program_on_fatal(failure, terminal_close);

    struct error *error = top.settings.batch ? NULL : terminal_check();
    if (error)
        return fail_with(error_advise(error, "Add --batch to print each refresh as text."),
                         failure);
    if (!has_target && (error = ask_for_target(target)))
        return fail_with(error, failure);
    if (!has_target && !target->pids.count)
        return EXIT_SUCCESS;
    if ((error = start(&top, &status)))
        return fail_with(error, status ? status : failure);

    error = top.settings.batch ? watch_as_text(&top) : watch_on_screen(&top);
    if (target->session.command)
        status = end_child(&top);
    held_output_release(&top.held);
    error = error_first(error, session_stop(top.session));
    relay_deinit(&top.interrupts.relay);
    status = error ? fail_with(error, failure) : launch_end_alike(status);
    if (!session_await_names(top.session))
        program_leave_now(status);
    return status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "interval", 0, "DURATION", "the time between refreshes (default: 1s)", option_period,
      FIELD(interval_ns) },
    { "batch", 'b', NULL, "print each refresh as text", option_flag, FIELD(batch) },
    { "refreshes", 'n', "N", "print this many, and stop", option_count, FIELD(refreshes) },
    { 0 },
};

const struct command top_command = {
    .name = "top",
    .summary = "watch a program's hotspots live (also sps-top)",
    .usage = "[OPTION]... -p PID[,PID]...\n"
             "[OPTION]... -- COMMAND [ARGUMENT]...\n"
             "[OPTION]... -a\n"
             "[OPTION]...",
    .description =
        "Shows where a running program spends its time; h lists the keys. With no target,\n"
        "it offers your processes. A process that it attached to runs on afterwards. A\n"
        "command that it ran ends with it, and that command's output is shown then.",
    .groups =
        (const struct option_group[]){
            { "What to sample", target_options, FIELD(target) },
            { "Refreshing", options, 0 },
            { "Filters", filter_options, FIELD(filters) },
            { "Source files", source_options, FIELD(filters) },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps-top -p 1234", "watch a process; Enter leads to the hottest line" },
            { "sps-top --wall -- ./server", "run a program, and see where it waits too" },
            { "sudo sps-top -a --no-idle", "watch all that runs on the machine" },
            { "sps-top --batch -n 3 -p 1234", "print three refreshes" },
            { 0 },
        },
    .launches = true,
    .run = run,
};
