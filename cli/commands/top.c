// sps top, which is also the program sps-top
#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/processes.h"
#include "cli/program.h"
#include "cli/target.h"
#include "profile/query/lookup.h"
#include "session/launch.h"
#include "session/loop.h"
#include "session/outputs/screen.h"
#include "tui/terminal.h"

#define SHORTEST_INTERVAL (50 * NS_PER_MS)

struct settings {
    struct target target;
    struct filter_settings filters;
    uint64_t interval_ns;
    bool batch;
    unsigned refreshes;
};

static void settings_deinit(struct settings *settings)
{
    filter_settings_deinit(&settings->filters);
    target_deinit(&settings->target);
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

/** Returns the status to exit with. */
static int watch(struct settings *settings, int failure)
{
    struct session_options options = settings->target.session;
    struct filter_settings *filters = &settings->filters;
    SCOPED(interrupts_deinit) struct interrupts interrupts = { .fd = -1 };
    struct screen_options screen = {
        .view = { .filter = &filters->filter,
                  .style = filters->style,
                  .least_share = least_share_or(filters, 0),
                  .code = &filters->code },
        .interval_ns = settings->interval_ns,
        .flush_text = settings->batch ? program_flush : NULL,
        .refreshes = settings->refreshes,
    };
    struct error *error = NULL;
    if (settings->batch && options.command) {
        error = interrupts_init(&interrupts, true);
        interrupts.passes_user_signals = true;
        options.relay = &interrupts.relay;
        screen.interrupts = &interrupts;
    }
    SCOPED(session_guard) struct session *session = NULL;
    SCOPED(session_output_guard) struct session_output *output = NULL;
    int status = 0;
    if (error || (error = screen_output_create(&screen, &options, &output)) ||
        (error = session_start(&options, &session, &status)))
        return fail_with(error, status ?: failure);

    error = check_filter(session_profile(session),
                         &(struct filter){ .measure = filters->filter.measure })
                ?: loop_run_into(output, session, screen.interrupts);
    status = screen_end_program(output);
    relay_deinit(&interrupts.relay);
    status = error ? fail_with(error, failure) : launch_end_alike(status);
    if (!session_await_names(session))
        program_leave_now(status);
    return status;
}

/** Returns whether the user named a target. */
static bool parse(struct settings *settings, int argc, char **argv)
{
    char **operands = command_parse(&top_command, argc, argv, settings);
    struct filter *filter = &settings->filters.filter;
    if (!settings->target.session.whole_machine) {
        vector_for_each (path, &filter->cgroups)
            selector_add_cgroup(&settings->target.service, *path);
        vector_free_all(&filter->cgroups);
    }
    bool has_target = target_resolve(&settings->target, &top_command, operands);
    settings->batch |= settings->refreshes > 0;
    settings->filters.filter.wall = settings->target.session.wall;
    if (settings->interval_ns < SHORTEST_INTERVAL)
        command_misused(&top_command, error_create("--interval: the shortest is 50ms"));
    if (!has_target && settings->batch)
        command_misused(&top_command,
                        error_create("name a command to run, or a process with -p, or give -a"));
    return has_target;
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    SCOPED(settings_deinit)
    struct settings settings = { .filters = FILTER_SETTINGS_INIT, .interval_ns = NS_PER_SECOND };
    struct target *target = &settings.target;
    bool has_target = parse(&settings, argc, argv);
    int failure = target->session.command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    program_on_fatal(failure, terminal_close);

    struct error *error = settings.batch ? NULL : terminal_check();
    if (error)
        return fail_with(error_advise(error, "Add --batch to print each refresh as text."),
                         failure);
    if (!has_target && (error = ask_for_target(target)))
        return fail_with(error, failure);
    if (!has_target && !target->pids.count)
        return EXIT_SUCCESS;
    return watch(&settings, failure);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "interval", 0, "DURATION", "the time between refreshes (default: 1s)", option_period,
      FIELD(interval_ns) },
    { "measure", 0, "NAME", "what to show at first, such as an event's name, or with --heap live",
      option_text, FIELD(filters.filter.measure) },
    { "batch", 'b', NULL, "print each refresh as text", option_flag, FIELD(batch) },
    { "refreshes", 'n', "N", "print this many, and stop", option_count, FIELD(refreshes) },
    { 0 },
};

const struct command top_command = {
    .name = "top",
    .summary = "watch a program's hotspots live (also sps-top)",
    .usage = "[OPTION]... -p PID[,PID]...\n"
             "[OPTION]... -- COMMAND [ARGUMENT]...\n"
             "[OPTION]... --name REGEX | --unit NAME | --cgroup PATH\n"
             "[OPTION]... -a\n"
             "[OPTION]...",
    .description =
        "Shows where a running program spends its time; h lists the keys. With no target,\n"
        "it offers your processes. A process that it attached to runs on afterwards. A\n"
        "command that it ran ends with it, and that command's output is shown then.",
    .groups =
        (const struct option_group[]){
            { "What to sample", target_options, FIELD(target) },
            { "A service, now and after each restart (also --cgroup PATH)", service_options + 1,
              FIELD(target) },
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
