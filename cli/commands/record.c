// sps record
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "cli/push.h"
#include "cli/target.h"
#include "profile/file/reader.h"
#include "profile/sources.h"
#include "session/interrupt.h"
#include "session/launch.h"
#include "session/outputs/excerpt_files.h"
#include "session/outputs/flight.h"
#include "session/outputs/sink.h"

/** A recorder that is killed loses at most this, and what the joiner holds. */
#define FLUSH_INTERVAL (500 * NS_PER_MS)
#define SHORTEST_PERIOD (100 * NS_PER_MS)
#define PUSH_PERIOD (10 * NS_PER_SECOND)

struct settings {
    struct target target;
    /** NULL if the periods are only pushed. */
    const char *output;
    bool quiet;
    /** -1 if there is none. */
    int ready_fd;
    struct keep keep;
    uint64_t period_ns;
    struct push_settings push;
};

struct recording {
    const struct settings *settings;
    struct session *session;
    struct interrupts interrupts;
    /** A whole recording goes to the sink as it grows; else excerpts go into files. */
    struct sink sink;
    struct retention *retention;
    struct flight flight;
    struct excerpt_files files;
    struct push push;
    /** In the session's time. */
    uint64_t next_flush;
};

static bool keeps_last(const struct settings *settings)
{
    return settings->keep.ns || settings->keep.bytes;
}

static bool is_cut(const struct settings *settings)
{
    return keeps_last(settings) || settings->period_ns;
}

static void tell_ready(const struct recording *recording)
{
    const struct settings *settings = recording->settings;
    if (settings->ready_fd >= 0)
        dprintf(settings->ready_fd, "ready\n");
    if (settings->ready_fd > STDERR_FILENO)
        close(settings->ready_fd);
    if (settings->quiet)
        return;
    const struct source *source = session_source(recording->session);
    SCOPED(free_guard) char *line = NULL;
    if (settings->target.session.paused)
        line = xasprintf("but paused; kill -USR1 %d resumes and pauses", getpid());
    else if (source->period)
        line = xasprintf("sampling one in %u %s", (unsigned)source->period, source->unit);
    else
        line = xasprintf("sampling at %u Hz", (unsigned)source->hz);
    if (keeps_last(settings))
        text_append(&line, "; ", "kill -USR2 %d writes the newest part", getpid());
    if (!session_child(recording->session) && !settings->target.session.duration_ns)
        text_append(&line, "; ", "Ctrl-C ends the recording");
    fprintf(stderr, "sps: ready, %s\n", line);
}

static void toggle_pause(const struct recording *recording)
{
    bool pauses = !session_is_paused(recording->session);
    session_set_paused(recording->session, pauses);
    if (!recording->settings->quiet)
        fputs(pauses ? "sps: paused\n" : "sps: resumed\n", stderr);
}

static void ask_for_dump(struct recording *recording)
{
    if (keeps_last(recording->settings))
        flight_ask(&recording->flight,
                   (struct excerpt_request){ .to = session_time(recording->session) });
    else if (!recording->settings->quiet)
        fputs("sps: SIGUSR2 does nothing without --keep-last\n", stderr);
}

/** Gets each dump and each period, the last one too. */
static void take_excerpt(void *context, const struct excerpt_request *request,
                         struct profile *profile)
{
    struct recording *recording = context;
    recording->next_flush = request->to + FLUSH_INTERVAL;
    if (recording->files.path)
        excerpt_files_add(&recording->files, profile);
    if (recording->push.pusher)
        pusher_add(recording->push.pusher, profile);
    else
        profile_destroy(profile);
}

static struct error *flush(struct recording *recording)
{
    struct profile *profile = session_profile(recording->session);
    uint64_t started = session_time(recording->session);
    struct error *error = sink_flush(&recording->sink, profile);
    retention_step(recording->retention);
    profile_mark(profile, "sps:flush", NULL, started, session_time(recording->session));
    return error;
}

/** Whether it is time to write what is new. If so, it sets the next time. */
static bool take_turn_to_flush(struct recording *recording)
{
    uint64_t now = session_time(recording->session);
    if (now < recording->next_flush)
        return false;
    // Samples that are held have used up a part of their second.
    bool holds = session_holds_samples_before(recording->session, now);
    recording->next_flush = now + (holds ? FLUSH_INTERVAL / 2 : FLUSH_INTERVAL);
    return true;
}

/** Keeps the period under way on disk too, in case sps is killed. A short one never gets there. */
static void keep_draft(struct recording *recording)
{
    if (take_turn_to_flush(recording)) {
        bool is_new;
        struct profile *draft = flight_draft(&recording->flight, &is_new);
        excerpt_files_flush_draft(&recording->files, draft, is_new);
    }
    excerpt_files_drop_spent_draft(&recording->files);
}

static struct error *sample(struct recording *recording)
{
    struct session *session = recording->session;
    struct pollfd watched[] = { { session_fd(session), POLLIN, 0 },
                                { recording->interrupts.fd, POLLIN, 0 } };
    bool told_ready = false;
    while (!session_is_over(session)) {
        if (!told_ready && session_profile(session)->facts.ready) {
            tell_ready(recording);
            told_ready = true;
        }
        struct error *error = NULL;
        if (is_cut(recording->settings)) {
            flight_update(&recording->flight);
            retention_step(recording->flight.retention);
            if (recording->settings->period_ns && recording->files.path)
                keep_draft(recording);
        } else if (take_turn_to_flush(recording)) {
            error = flush(recording);
        }
        poll(watched, ARRAY_SIZE(watched), FLUSH_INTERVAL / NS_PER_MS);
        if (error || (error = session_step(session)))
            return error;
        enum interrupt interrupt =
            watched[1].revents ? interrupts_take(&recording->interrupts) : INTERRUPT_NONE;
        if (interrupt == INTERRUPT_END)
            break;
        if (interrupt == INTERRUPT_TOGGLE)
            toggle_pause(recording);
        if (interrupt == INTERRUPT_DUMP)
            ask_for_dump(recording);
    }
    return NULL;
}

static struct error *finish(struct recording *recording)
{
    struct session *session = recording->session;
    struct error *error = session_stop(session);
    if (interrupts_await_session_names(&recording->interrupts, session, recording->settings->quiet))
        error = error_first(error, session_finish(session));
    return error;
}

/** Keeps what was recorded after a failure too, and returns the first error. */
static struct error *record_whole(struct recording *recording)
{
    struct profile *profile = session_profile(recording->session);
    recording->retention = session_retain(recording->session, RETENTION_OF_FILE);
    sink_hold_ids(&recording->sink, recording->retention);
    struct error *error = sink_commit(&recording->sink) ?: sample(recording);
    error = error_first(error, finish(recording));
    profile_checksum_sources(profile);

    // The last flush can't mark its own end, so it is left with only the facts to write.
    profile->facts.finished = false;
    error = error_first(error, flush(recording));
    profile->facts.finished = !error;
    error = error_first(error, sink_flush(&recording->sink, profile));
    if (!error && !recording->settings->quiet)
        sink_print_summary(&recording->sink, profile);
    return error;
}

static struct error *record_cuts(struct recording *recording)
{
    const struct settings *settings = recording->settings;
    flight_init(
        &recording->flight, recording->session,
        (struct flight_options){ settings->keep, settings->period_ns, take_excerpt, recording });
    recording->next_flush = FLUSH_INTERVAL;
    struct error *error = sample(recording);
    error = error_first(error, finish(recording));
    flight_finish(&recording->flight);
    excerpt_files_drop_spent_draft(&recording->files);
    if (settings->period_ns)
        return error;
    uint64_t end = session_profile(recording->session)->facts.wall_ns + 1;
    SCOPED(profile_guard) struct profile *last = flight_excerpt(&recording->flight, end, 0);
    return error_first(error, excerpt_files_write_last(&recording->files, last));
}

static void recording_deinit(struct recording *recording)
{
    push_deinit(&recording->push);
    flight_deinit(&recording->flight);
    session_destroy(recording->session);
    sink_deinit(&recording->sink);
    interrupts_deinit(&recording->interrupts);
}

static struct error *open_outputs(struct recording *recording)
{
    const struct settings *settings = recording->settings;
    if (!is_cut(settings))
        return sink_open(&recording->sink, settings->output);
    struct error *error = settings->output ? excerpt_files_open(&recording->files) : NULL;
    if (error || !settings->push.url)
        return error;
    return push_open(&recording->push, &settings->push, &settings->target.session,
                     settings->period_ns);
}

/** Returns the status to end with, as from waitpid(). */
static int record_with(const struct settings *settings)
{
    struct session_options options = settings->target.session;
    if (options.command)
        live_warm_up(options.method);
    int failure = options.command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    program_on_fatal(failure, NULL);
    options.streams = settings->output ? sink_program_streams(settings->output) : NULL;

    SCOPED(recording_deinit)
    struct recording recording = { settings, .interrupts.fd = -1,
                                   .files = { .path = settings->output,
                                              .quiet = settings->quiet } };
    options.relay = options.command ? &recording.interrupts.relay : NULL;
    int status = 0;
    struct error *error;
    // To open a FIFO is to wait for its reader, and until then a signal must end sps.
    if ((error = open_outputs(&recording)) ||
        (error = interrupts_init(&recording.interrupts, options.command)) ||
        (error = session_start(&options, &recording.session, &status)))
        return W_EXITCODE(fail_with(error, status ?: failure), 0);
    if (session_notice(recording.session))
        fprintf(stderr, "sps: %s\n", session_notice(recording.session));

    error = is_cut(settings) ? record_cuts(&recording) : record_whole(&recording);
    bool failed = error || recording.files.has_failed;
    if (error)
        error_print(error);
    sink_deinit(&recording.sink);
    if (options.command)
        status = interrupts_await_session_program(&recording.interrupts, recording.session,
                                                  settings->quiet);
    if (recording.push.pusher)
        push_finish(&recording.push, settings->quiet);
    status = failed ? W_EXITCODE(failure, 0) : status;
    if (recording.interrupts.is_hurried)
        program_leave_now(launch_end_alike(status));
    return status;
}

static int run(int argc, char **argv)
{
    program_become_recorder();
    struct settings settings = { .ready_fd = -1 };
    char **operands = command_parse(&record_command, argc, argv, &settings);
    if (!target_resolve(&settings.target, &record_command, operands))
        command_misused(&record_command,
                        error_create("name a command to run, or a process with -p, or give -a"));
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

static struct error *option_keep(void *field, const char *text)
{
    return keep_parse(text, field);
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
    { "rotate", 0, "DURATION", "write a profile for each period this long: FILE.1, FILE.2...",
      option_rotate, FIELD(period_ns) },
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
             "[OPTION]... -a [-- COMMAND [ARGUMENT]...]",
    .description = "Samples a program with all of its threads and children, until it ends or the\n"
                   "duration is over. The program keeps its streams and signals, and sps ends as\n"
                   "it does. Ctrl-C lets go of a process that sps attached to, which runs on.",
    .groups =
        (const struct option_group[]){
            { "What to sample", target_options, FIELD(target) },
            { "The recording", options, 0 },
            { "Pushing", push_options, FIELD(push) },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps record -- ./app input.txt", "record a whole run" },
            { "sps record -p 1234 -d 10s", "record a running process for ten seconds" },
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
