// sps trace
#include <strings.h>

#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/program.h"
#include "cli/recording.h"
#include "profile/query/trace_quality.h"
#include "record/calls/call_stack.h"
#include "record/calls/untraceable.h"
#include "record/markers/tick_clock.h"
#include "session/launch.h"
#include "session/outputs/file.h"
#include "source/probes/probes.h"

struct settings {
    struct recording recording;
    struct trace_limits limits;
    bool system_clock;
};

/** The output that tells the user why there is nothing to see. */
struct explainer {
    struct session_output output;
    const struct settings *settings;
};

static struct error *explain_if_empty(struct session_output *output, struct error *error)
{
    const char *program = ((struct explainer *)output)->settings->recording.session.command[0];
    const struct profile *profile = session_profile(output->session);
    if (!error && !profile->threads.count)
        error_print(explain_untraceable(program) ?: explain_no_calls(profile));
    return error;
}

static struct error *open_all(struct recording *recording, void *context)
{
    struct explainer *explainer = context;
    struct session_output *file;
    struct error *error = file_output_create(recording->path, recording->quiet, &file);
    if (error)
        return error;
    vector_push(&recording->outputs, file);
    vector_push(&recording->outputs, &explainer->output);
    return probes_open(recording->session.paused,
                       !explainer->settings->system_clock && ticks_are_trusted(),
                       &recording->session.sources);
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    struct settings settings = { .recording.path = DEFAULT_PROFILE_PATH };
    struct session_options *session = &settings.recording.session;
    session->call_limits = &settings.limits;
    session->command = command_parse(&trace_command, argc, argv, &settings);
    if (!*session->command)
        command_misused(&trace_command, error_create("name a command to run"));

    static const struct session_output_ops ops = { .finish = explain_if_empty };
    struct explainer explainer = { .output.ops = &ops, .settings = &settings };
    int status = recording_run(&settings.recording, open_all, &explainer);
    source_destroy(session->sources);
    filter_deinit(&settings.limits.functions);
    return launch_end_alike(status);
}

static struct error *option_clock(void *field, const char *text)
{
    *(bool *)field = strcasecmp(text, "system") == 0;
    if (*(bool *)field || strcasecmp(text, "auto") == 0)
        return NULL;
    return error_advise(error_create("'%s' is not a clock", text), "Choose auto or system.");
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    OUTPUT_OPTIONS(FIELD(recording.path), FIELD(recording.quiet)),
    { "paused", 0, NULL, "start paused, until sps_resume() or SIGUSR1 to sps, which toggles",
      option_flag, FIELD(recording.session.paused) },
    { "clock", 0, "auto|system",
      "auto reads the processor's own clock where the kernel trusts it, which is faster",
      option_clock, FIELD(system_clock) },
    { 0 },
};

static const struct option_spec limit_options[] = {
    { "depth", 'D', "LEVELS", "keep only this many levels of calls", option_count,
      FIELD(limits.depth) },
    { "focus", 0, "REGEX", "keep only the matching functions, and what they call", option_focus,
      FIELD(limits.functions) },
    { "ignore", 0, "REGEX", "leave out the matching functions, and what they call", option_ignore,
      FIELD(limits.functions) },
    { "min-duration", 0, "DURATION", "leave out shorter calls", option_duration,
      FIELD(limits.least_ns) },
    { 0 },
};

const struct command trace_command = {
    .name = "trace",
    .summary = "record every call of a program built with -finstrument-functions",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]...",
    .description =
        "Records each entry and exit of a program, with its threads and children. Build\n"
        "it with -finstrument-functions (gcc or clang); it needs no library. Its exit\n"
        "status becomes that of sps. The time of a call left out goes to its caller.",
    .groups =
        (const struct option_group[]){
            { "The trace", options, 0 },
            { "Limits", limit_options, 0 },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps trace -- ./app input.txt", "count and time every call" },
            { "sps trace --focus '^parse' --depth 3 -- ./app", "three levels, from the parser on" },
            { "sps trace --min-duration 10us -- ./app", "keep a long trace small" },
            { 0 },
        },
    .launches = true,
    .run = run,
};
