// sps record
#include <fcntl.h>
#include <limits.h>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "cli/push.h"
#include "cli/recording.h"
#include "cli/target.h"
#include "session/finder.h"
#include "session/launch.h"
#include "session/outputs/file.h"
#include "session/outputs/rotation.h"
#include "session/outputs/window.h"

#define SHORTEST_PERIOD (100 * NS_PER_MS)
#define PUSH_PERIOD (10 * NS_PER_SECOND)

struct settings {
    struct target target;
    /** NULL if the periods are only pushed. */
    const char *output;
    bool quiet;
    /** -1 if there is none. */
    int ready_fd;
    unsigned runs;
    struct keep keep;
    uint64_t period_ns;
    struct keep retain;
    struct push_settings push;
};

/** The output that tells the user how the recording goes. */
struct console {
    struct session_output output;
    const struct settings *settings;
    bool has_told_ready;
    unsigned told_run;
    /** The time of the last start or end of a service that has been told. */
    uint64_t told_life;
};

static bool keeps_last(const struct settings *settings)
{
    return settings->keep.ns || settings->keep.bytes;
}

static void print_ready(const struct settings *settings, const struct session *session)
{
    const struct source *source = session_source(session);
    SCOPED(free_guard) char *line = NULL;
    if (settings->target.session.paused)
        line = xasprintf("but paused; kill -USR1 %d resumes and pauses", getpid());
    else if (!source->hz)
        line = xasprintf("sampling one in %u %s", (unsigned)source->period, source->unit);
    else
        line = xasprintf("sampling at %u Hz", (unsigned)source->hz);
    if (keeps_last(settings))
        text_append(&line, "; ", "kill -USR2 %d writes the newest part", getpid());
    if (!session_child(session) && !settings->target.session.duration_ns)
        text_append(&line, "; ", "Ctrl-C ends the recording");
    fprintf(stderr, "sps: ready, %s\n", line);
}

static struct error *tell_ready(struct session_output *output)
{
    struct console *console = (struct console *)output;
    const struct settings *settings = console->settings;
    if (console->has_told_ready || !session_profile(output->session)->facts.ready)
        return NULL;
    console->has_told_ready = true;
    if (settings->ready_fd >= 0)
        dprintf(settings->ready_fd, "ready\n");
    if (settings->ready_fd > STDERR_FILENO)
        close(settings->ready_fd);
    if (!settings->quiet)
        print_ready(settings, output->session);
    return NULL;
}

/** NULL for a marker that tells nothing of a service. */
static const char *news_of(const char *marker)
{
    return !strcmp(marker, MARK_FOUND)      ? "is being recorded"
           : !strcmp(marker, MARK_ENDED)    ? "has ended"
           : !strcmp(marker, MARK_LEFT_OUT) ? "matches, but cannot be recorded; see sps info"
                                            : NULL;
}

static void tell_lives(struct console *console)
{
    const struct profile *profile = session_profile(console->output.session);
    vector_for_each (marker, &profile->markers) {
        if (marker->thread != NO_THREAD || marker->start <= console->told_life)
            continue;
        const char *news = news_of(profile_string(profile, marker->name));
        if (!news)
            continue;
        console->told_life = marker->start;
        time_t seconds = (time_t)((profile->facts.start_unix_ns + marker->start) / NS_PER_SECOND);
        char clock[sizeof "23:59:59"];
        strftime(clock, sizeof clock, "%T", localtime_r(&seconds, &(struct tm){ 0 }));
        text_print_line(stderr, "sps: %s %s %s", clock, profile_string(profile, marker->detail),
                        news);
    }
    if (!console->told_life)
        fputs("sps: no process matches yet\n", stderr);
    console->told_life = MAX(console->told_life, 1);
}

static struct error *tell_progress(struct session_output *output)
{
    struct console *console = (struct console *)output;
    if (console->settings->target.session.service && !console->settings->quiet)
        tell_lives(console);
    struct error *error = tell_ready(output);
    unsigned run = session_run(output->session);
    if (run > MAX(console->told_run, 1) && !console->settings->quiet)
        fprintf(stderr, "sps: run %u of %u\n", run, console->settings->runs);
    console->told_run = run;
    return error;
}

/** A short recording can be over before its first update. */
static void tell_ready_at_last(struct session_output *output)
{
    error_destroy(tell_ready(output));
}

static void tell_of_signal(struct session_output *output, enum interrupt interrupt)
{
    const struct settings *settings = ((struct console *)output)->settings;
    if (settings->quiet)
        return;
    if (interrupt == INTERRUPT_TOGGLE)
        fputs(session_is_paused(output->session) ? "sps: paused\n" : "sps: resumed\n", stderr);
    if (interrupt == INTERRUPT_DUMP && !keeps_last(settings) && !settings->period_ns)
        fputs("sps: SIGUSR2 does nothing without --keep-last or --rotate\n", stderr);
}

static struct error *open_outputs(struct recording *recording, void *context)
{
    struct console *console = context;
    const struct settings *settings = console->settings;
    vector_push(&recording->outputs, &console->output);
    struct session_output *push = NULL, *output;
    struct error *error;
    if (settings->push.url) {
        if ((error = push_output_create(&settings->push, settings->quiet, &recording->session,
                                        settings->period_ns, &push)))
            return error;
        vector_push(&recording->outputs, push);
    }
    if (settings->period_ns)
        error = rotation_output_create((struct rotation_options){ settings->period_ns,
                                                                  settings->output, settings->quiet,
                                                                  push, settings->retain },
                                       &output);
    else if (keeps_last(settings))
        error = window_output_create(settings->output, settings->quiet, settings->keep, &output);
    else
        error = file_output_create(settings->output, settings->quiet, &output);
    if (!error)
        vector_push(&recording->outputs, output);
    return error;
}

/** Returns the status to end with, as from waitpid(). */
static int record_with(const struct settings *settings)
{
    static const struct session_output_ops ops = { .update = tell_progress,
                                                   .hear = tell_of_signal,
                                                   .stop = tell_ready_at_last };
    struct console console = { .output.ops = &ops, .settings = settings };
    struct recording recording = { settings->target.session, settings->output,
                                   .quiet = settings->quiet };
    if (recording.session.command)
        live_warm_up(recording.session.method);
    return recording_run(&recording, open_outputs, &console);
}

static void check_repeat(const struct settings *settings)
{
    if (!settings->target.session.command)
        command_misused(&record_command, error_create("--repeat needs a command to run"));
    if (keeps_last(settings) || settings->period_ns || settings->target.session.duration_ns)
        command_misused(&record_command,
                        error_create("--repeat records whole runs into one file: leave out -d, "
                                     "--keep-last, --rotate and --push"));
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    struct settings settings = { .ready_fd = -1 };
    char **operands = command_parse(&record_command, argc, argv, &settings);
    if (!target_resolve(&settings.target, &record_command, operands))
        command_misused(
            &record_command,
            error_create("name a command to run, or a process with -p or --name, or give -a"));
    struct error *error = push_settings_check(&settings.push);
    if (error)
        command_misused(&record_command, error);
    if (settings.push.url)
        settings.period_ns = settings.period_ns ?: PUSH_PERIOD;
    else
        settings.output = settings.output ?: DEFAULT_PROFILE_PATH;
    if (keeps_last(&settings) && settings.period_ns)
        command_misused(&record_command, error_create("give only one of --keep-last and %s",
                                                      settings.push.url ? "--push" : "--rotate"));
    if ((settings.retain.ns || settings.retain.bytes) && !(settings.period_ns && settings.output))
        command_misused(&record_command,
                        error_create("--retain needs --rotate, and with --push also -o"));
    settings.target.session.is_unattended = true;
    settings.target.session.takes_totals = !settings.period_ns && !keeps_last(&settings);
    if (settings.runs) {
        check_repeat(&settings);
        settings.target.session.further_runs = settings.runs - 1;
    }
    int status = record_with(&settings);
    vector_deinit(&settings.push.tags);
    target_deinit(&settings.target);
    return launch_end_alike(status);
}

static struct error *option_ready_fd(void *field, const char *text)
{
    uint64_t number;
    if (!parse_count(text, &number) || number > INT_MAX)
        return error_create("'%s' is not the number of a descriptor", text);
    int fd = (int)number, flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return error_advise(error_create("descriptor %d is not open for writing", fd),
                            "Open it for sps, as with %d>FILE.", fd);
    // Whoever waits for its end should not have to wait for the program's.
    if (fd > STDERR_FILENO)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    *(int *)field = fd;
    return NULL;
}

static struct error *option_rotate(void *field, const char *text)
{
    struct error *error = option_period(field, text);
    return error || *(uint64_t *)field >= SHORTEST_PERIOD
               ? error
               : error_create("the shortest period is 100ms");
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    OUTPUT_OPTIONS(FIELD(output), FIELD(quiet)),
    { "repeat", 0, "N", "run the command this often, so that 'sps diff' knows how its runs differ",
      option_count, FIELD(runs) },
    { "duration", 'd', "DURATION", "stop recording after this long", option_period,
      FIELD(target.session.duration_ns) },
    { "delay", 0, "DURATION", "start sampling after this long", option_duration,
      FIELD(target.session.delay_ns) },
    { "paused", 0, NULL, "start paused; SIGUSR1, sps_resume() and sps_pause() switch", option_flag,
      FIELD(target.session.paused) },
    { "ready-fd", 0, "N", "write a line to this descriptor, and close it, once sps is ready",
      option_ready_fd, FIELD(ready_fd) },
    { "keep-last", 0, "DURATION|SIZE",
      "keep only the newest part, such as 30s or 64M; SIGUSR2 writes it to FILE.1, FILE.2...",
      option_keep, FIELD(keep) },
    { "rotate", 0, "DURATION",
      "write a profile for each period this long: FILE.1, FILE.2...; SIGUSR2 ends one",
      option_rotate, FIELD(period_ns) },
    { "retain", 0, "DURATION|SIZE",
      "with --rotate, remove this recording's oldest files beyond that", option_keep,
      FIELD(retain) },
    { "no-inline", 0, NULL, "read no DWARF: no inlined calls, files or lines", option_flag,
      FIELD(target.session.no_inline) },
    { 0 },
};

const struct command record_command = {
    .name = "record",
    .summary = "run a program or attach to one, and write a profile",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]...\n"
             "[OPTION]... -p PID[,PID]...\n"
             "[OPTION]... -t TID[,TID]...\n"
             "[OPTION]... --name REGEX | --unit NAME | --cgroup PATH\n"
             "[OPTION]... -a [-- COMMAND [ARGUMENT]...]",
    .description = "Samples a program with all of its threads and children, until it ends or the\n"
                   "duration is over. The program keeps its streams and signals, and sps ends as\n"
                   "it does. Ctrl-C lets go of a process that sps attached to, which runs on.",
    .groups =
        (const struct option_group[]){
            { "What to sample", target_options, FIELD(target) },
            { "A service, now and after each restart", service_options, FIELD(target) },
            { "The recording", options, 0 },
            { "Pushing", push_options, FIELD(push) },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps record -- ./app input.txt", "record a whole run" },
            { "sps record -p 1234 -d 10s", "record a running process for ten seconds" },
            { "sps record --repeat 5 -o new.sps -- ./app", "five runs, to compare with others" },
            { "sudo sps record --unit nginx -F 99 --rotate 1m --retain 1G",
              "leave it running beside a service" },
            { "sudo sps record -a -d 10s", "record the whole machine" },
            { "sps record -F 4999 -o fast.data -- make -j8", "a higher rate, and another file" },
            { "sps record --keep-last 30s -p 1234", "a flight recorder, for a rare stall" },
            { "sps record -F 99 --push http://localhost:4040 -p 1234",
              "send a profile to Pyroscope every ten seconds" },
            { 0 },
        },
    .launches = true,
    .run = run,
};
