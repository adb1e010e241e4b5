// sps view
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "cli/commands/commands.h"
#include "cli/commands/export.h"
#include "cli/input.h"
#include "cli/program.h"

enum {
    // A browser that has not failed by now is taken to be showing the page.
    PATIENCE_MS = 500
};

struct settings {
    struct text_vector inputs;
    const char *output;
    bool with_arguments;
    struct filter_settings filters;
};

static void settings_deinit(struct settings *settings)
{
    vector_deinit(&settings->inputs);
    filter_settings_deinit(&settings->filters);
}

/** The words of `command`, with the page in place of a "%s" or else after them. It is cut up. */
static void list_arguments(char *command, const char *page, struct text_vector *ret)
{
    bool has_page = false;
    for (const char *word; (word = strsep(&command, " \t"));) {
        bool is_page = strcmp(word, "%s") == 0;
        has_page |= is_page;
        if (*word)
            vector_push(ret, is_page ? page : word);
    }
    if (!has_page)
        vector_push(ret, page);
    vector_push(ret, NULL);
}

static bool try_browser(char *command, const char *page)
{
    SCOPED(vector_guard) struct text_vector arguments = { 0 };
    if (access(command, X_OK) == 0) // a path may have blanks
        vector_append(&arguments, ((const char *[]){ command, page, NULL }), 3);
    else
        list_arguments(command, page, &arguments);

    // It may outlive sps and the terminal, so it gets neither its streams nor its signals.
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    int failure = posix_spawnp(&child, arguments.items[0], &actions, &attributes,
                               (char *const *)arguments.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);

    int status = 0;
    for (int ms = 0; !failure && ms < PATIENCE_MS && !waitpid(child, &status, WNOHANG); ms++)
        usleep(1000);
    return !failure && status == 0;
}

/** $BROWSER lists commands to try, parted by colons. */
static bool open_in_browser(const char *page)
{
    const char *chosen = getenv("BROWSER");
    SCOPED(free_guard) char *commands = xasprintf("%s:xdg-open", chosen ? chosen : "");
    for (char *rest = commands, *command; (command = strsep(&rest, ":"));)
        if (command[strspn(command, " \t")] && try_browser(command, page))
            return true;
    return false;
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit) struct settings settings = { .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&view_command, argc, argv, &settings);
    input_add_operands(&settings.inputs, operands);
    if (settings.output && strcmp(settings.output, "-") == 0)
        command_misused(&view_command, error_create("a browser needs a file; for standard output, "
                                                    "use 'sps export --format html -o -'"));
    const char *input = settings.inputs.count == 1 ? *settings.inputs.items : "-";
    // Not in /tmp, which a browser from Snap or Flatpak can't see.
    SCOPED(free_guard)
    char *output = settings.output
                       ? xstrdup(settings.output)
                       : xasprintf("%s.html", strcmp(input, "-") == 0 ? DEFAULT_PROFILE_PATH
                                                                      : basename(input));
    struct error *error = export_profile(&settings.inputs, output, &html_format, &settings.filters,
                                         settings.with_arguments);
    if (error) {
        if (!settings.output && !error->advice &&
            (error->number == EACCES || error->number == EROFS))
            error = error_advise(error, "If it is the page that can't be written, give -o FILE.");
        return fail_with(error, EXIT_FAILURE);
    }

    SCOPED(free_guard) char *page = realpath(output, NULL);
    if (!page)
        return fail_with(error_os(errno, "cannot find %s", output), EXIT_FAILURE);
    text_print_line(stdout, "%s", page);
    fflush(stdout);
    if (!open_in_browser(page))
        text_print_line(stderr, "sps: no browser opened the page; set $BROWSER, or copy the file "
                                "to a machine that has one.");
    return EXIT_SUCCESS;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    INPUTS_OPTION(FIELD(inputs)),
    { "output", 'o', "OUT", "the page to write (default: the profile's name and .html, here)",
      option_text, FIELD(output) },
    WITH_ARGUMENTS_OPTION(FIELD(with_arguments)),
    { 0 },
};

const struct command view_command = {
    .name = "view",
    .summary = "open a profile in your browser",
    .usage = "[OPTION]... [FILE]...",
    .description = "Writes a profile as a page, prints its path, and opens it with $BROWSER or\n"
                   "xdg-open. The page is one file that works offline, so it can be passed on.",
    .groups =
        (const struct option_group[]){
            { "Options", options, 0 },
            FILTER_GROUPS(FIELD(filters)),
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps view", "open sps.data, as sps.data.html" },
            { "BROWSER=firefox sps view --wall run.sps", "see where run.sps waited" },
            { 0 },
        },
    .run = run,
};
