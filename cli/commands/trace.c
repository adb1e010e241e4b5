// sps trace
#include <strings.h>
#include <sys/wait.h>

#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/program.h"
#include "profile/query/trace_quality.h"
#include "profile/sources.h"
#include "record/calls/channel.h"
#include "session/interrupt.h"
#include "session/launch.h"
#include "session/outputs/sink.h"
#include "session/trace_session.h"

/** A recorder that is killed loses at most this. */
#define FLUSH_INTERVAL (500 * NS_PER_MS)
/** Single calls are written sooner, once they fill this many blocks. */
#define BLOCKS_PER_FLUSH 8

struct settings {
    struct trace_options trace;
    const char *output;
    bool quiet;
};

struct tracing {
    struct trace_session *session;
    struct sink sink;
    struct interrupts interrupts;
};

static struct error *follow(struct tracing *tracing)
{
    struct trace_session *session = tracing->session;
    struct profile *profile = trace_session_profile(session);
    struct retention *retention = trace_session_retain(session);
    sink_hold_ids(&tracing->sink, retention);
    struct error *error = NULL;
    int status;
    for (uint64_t next_flush = 0; !error && !trace_session_child_status(session, &status);) {
        bool is_due = clock_now() >= next_flush;
        if (is_due) {
            next_flush = clock_now() + FLUSH_INTERVAL;
            trace_session_settle(session);
        }
        if (is_due || profile->call_blocks.count >= BLOCKS_PER_FLUSH)
            error = sink_flush(&tracing->sink, profile);
        retention_step(retention);

        trace_session_step(session);
        enum interrupt interrupt = interrupts_take(&tracing->interrupts);
        if (interrupt == INTERRUPT_TOGGLE)
            trace_session_toggle_pause(session);
        if (interrupt == INTERRUPT_END)
            break;
    }
    return error;
}

static bool await_names(void *session)
{
    return trace_session_await_names(session);
}

/** Keeps what was traced after a failure too, and returns the first error. */
static struct error *record(struct tracing *tracing, bool quiet)
{
    struct profile *profile = trace_session_profile(tracing->session);
    struct error *error = sink_commit(&tracing->sink) ?: follow(tracing);
    trace_session_stop(tracing->session);
    interrupts_await_names(&tracing->interrupts, await_names, tracing->session, profile, quiet);
    profile_checksum_sources(profile);
    profile->facts.finished = !error;
    return error_first(error, sink_flush(&tracing->sink, profile));
}

static bool has_ended(void *session, int *status_ret)
{
    return trace_session_child_status(session, status_ret);
}

static void tracing_deinit(struct tracing *tracing)
{
    trace_session_destroy(tracing->session);
    sink_deinit(&tracing->sink);
    interrupts_deinit(&tracing->interrupts);
}

/** Returns the status to end with, as from waitpid(). */
static int trace_with(const struct settings *settings)
{
    program_on_fatal(EXIT_OWN_FAILURE, NULL);
    struct trace_options options = settings->trace;
    options.streams = sink_program_streams(settings->output);
    SCOPED(tracing_deinit) struct tracing tracing = { .interrupts.fd = -1 };
    options.relay = &tracing.interrupts.relay;
    int status = 0;
    struct error *error;
    if ((error = sink_open(&tracing.sink, settings->output)) ||
        (error = interrupts_init(&tracing.interrupts, true)) ||
        (error = trace_session_start(&options, &tracing.session, &status)))
        return W_EXITCODE(fail_with(error, status ?: EXIT_OWN_FAILURE), 0);

    struct profile *profile = trace_session_profile(tracing.session);
    error = record(&tracing, settings->quiet);
    bool failed = error;
    if (failed)
        error_print(error);
    else if (!profile->threads.count)
        error_print(explain_untraceable(settings->trace.command[0]) ?: explain_no_calls(profile));
    else if (!settings->quiet)
        sink_print_summary(&tracing.sink, profile);
    sink_deinit(&tracing.sink);
    status =
        interrupts_await_program(&tracing.interrupts, has_ended, tracing.session, settings->quiet);
    status = failed ? W_EXITCODE(EXIT_OWN_FAILURE, 0) : status;
    if (tracing.interrupts.is_hurried)
        program_leave_now(launch_end_alike(status));
    return status;
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    struct settings settings = { .output = DEFAULT_PROFILE_PATH };
    settings.trace.command = command_parse(&trace_command, argc, argv, &settings);
    if (!*settings.trace.command)
        command_misused(&trace_command, error_create("name a command to run"));
    int status = trace_with(&settings);
    filter_deinit(&settings.trace.limits.functions);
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
    OUTPUT_OPTIONS(FIELD(output), FIELD(quiet)),
    { "paused", 0, NULL, "start paused, until sps_resume() or SIGUSR1 to sps, which toggles",
      option_flag, FIELD(trace.paused) },
    { "clock", 0, "auto|system",
      "auto reads the processor's own clock where the kernel trusts it, which is faster",
      option_clock, FIELD(trace.system_clock) },
    { 0 },
};

static const struct option_spec limit_options[] = {
    { "depth", 'D', "LEVELS", "keep only this many levels of calls", option_count,
      FIELD(trace.limits.depth) },
    { "focus", 0, "REGEX", "keep only the matching functions, and what they call", option_focus,
      FIELD(trace.limits.functions) },
    { "ignore", 0, "REGEX", "leave out the matching functions, and what they call", option_ignore,
      FIELD(trace.limits.functions) },
    { "min-duration", 0, "DURATION", "leave out shorter calls", option_duration,
      FIELD(trace.limits.least_ns) },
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
