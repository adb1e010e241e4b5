// sps record
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/sink.h"
#include "cli/target.h"
#include "profile/reader.h"
#include "profile/sources.h"
#include "record/launch.h"

/** A recorder that is killed loses at most this, and what the joiner holds. */
#define FLUSH_INTERVAL (500 * NS_PER_MS)
/** How long a program gets to end by itself before a signal to sps is passed on to it. */
#define GRACE_MS 100

struct settings {
    struct target target;
    const char *output;
    bool quiet;
};

struct recording {
    const struct settings *settings;
    struct session *session;
    struct sink sink;
    /** A signalfd for the signals that end a recording. */
    int signals;
    /** The one that did; zeroed if none has. */
    struct signalfd_siginfo interrupt;
};

static struct error *catch_signals(int *fd_ret)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        // nohup is obeyed. But a script's `sps &` ignores SIGINT, and `kill -INT` must still work.
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (action.sa_handler != SIG_IGN || numbers[i] == SIGINT)
            sigaddset(&set, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    *fd_ret = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd_ret < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

static bool read_signal(const struct recording *recording, struct signalfd_siginfo *ret)
{
    return read(recording->signals, ret, sizeof *ret) == sizeof *ret;
}

static void print_ready(const struct recording *recording)
{
    const struct profile *profile = session_profile(recording->session);
    fprintf(stderr, "sps: ready, sampling at %" PRIu64 " Hz%s\n", profile->facts.hz,
            session_child(recording->session) || recording->settings->target.session.duration_ns
                ? ""
                : "; Ctrl-C ends the recording");
}

static struct error *flush(struct recording *recording)
{
    struct profile *profile = session_profile(recording->session);
    uint64_t started = session_time(recording->session);
    struct error *error = sink_flush(&recording->sink, profile);
    profile_mark(profile, "sps:flush", NULL, started, session_time(recording->session));
    return error;
}

static struct error *sample(struct recording *recording)
{
    struct session *session = recording->session;
    struct pollfd watched[] = { { session_fd(session), POLLIN, 0 },
                                { recording->signals, POLLIN, 0 } };
    bool told_ready = recording->settings->quiet;
    for (uint64_t next_flush = 0; !session_is_over(session);) {
        if (!told_ready && session_profile(session)->facts.ready) {
            print_ready(recording);
            told_ready = true;
        }
        struct error *error = NULL;
        if (clock_now() >= next_flush) {
            next_flush = clock_now() + FLUSH_INTERVAL;
            error = flush(recording);
        }
        poll(watched, ARRAY_SIZE(watched), FLUSH_INTERVAL / NS_PER_MS);
        if (error || (error = session_step(session)))
            return error;
        if (watched[1].revents && read_signal(recording, &recording->interrupt))
            break;
    }
    return NULL;
}

/** Keeps what was recorded after a failure too, and returns the first error. */
static struct error *record(struct recording *recording)
{
    struct profile *profile = session_profile(recording->session);
    struct error *errors[] = { profile_writer_commit(recording->sink.writer), NULL, NULL, NULL };
    errors[0] = errors[0] ?: sample(recording);
    errors[1] = session_finish(recording->session);
    profile_checksum_sources(profile);

    // The last flush can't mark its own end, so it is left with only the facts to write.
    bool finished = profile->facts.finished && !errors[0];
    profile->facts.finished = false;
    errors[2] = flush(recording);
    profile->facts.finished = finished;
    errors[3] = sink_flush(&recording->sink, profile);

    struct error *first = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
        if (first)
            error_destroy(errors[i]);
        else
            first = errors[i];
    }
    return first;
}

/** A signal from the terminal has reached the program already. */
static void pass_on(const struct recording *recording, const struct signalfd_siginfo *signal)
{
    pid_t child = session_child(recording->session);
    if (signal->ssi_signo && (signal->ssi_code != SI_KERNEL || getpgid(child) != getpgrp()))
        kill(child, (int)signal->ssi_signo);
}

/** Returns false if `milliseconds` pass, or a signal comes, before the program ends. */
static bool await_child(const struct recording *recording, int milliseconds, int *status_ret)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SCOPED(fd_guard) int child_signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    struct pollfd watched[] = { { child_signals, POLLIN, 0 }, { recording->signals, POLLIN, 0 } };
    while (!session_child_status(recording->session, status_ret)) {
        struct signalfd_siginfo unused;
        if (poll(watched, ARRAY_SIZE(watched), milliseconds) == 0 || watched[1].revents ||
            read(child_signals, &unused, sizeof unused) < 0)
            return session_child_status(recording->session, status_ret);
    }
    return true;
}

/** The program's status is ours, so sps stays until it ends, or until a second signal. */
static int wait_for_child(const struct recording *recording)
{
    int status;
    if (await_child(recording, GRACE_MS, &status))
        return status;
    pass_on(recording, &recording->interrupt);
    if (await_child(recording, GRACE_MS, &status))
        return status;
    if (!recording->settings->quiet)
        fprintf(stderr, "sps: the recording is over; waiting for process %d to end\n",
                session_child(recording->session));
    struct signalfd_siginfo signal = { 0 };
    while (!read_signal(recording, &signal))
        if (await_child(recording, -1, &status))
            return status;
    pass_on(recording, &signal);
    return await_child(recording, GRACE_MS, &status) ? status
                                                     : STATUS_KILLED_BY + (int)signal.ssi_signo;
}

static void recording_deinit(struct recording *recording)
{
    session_destroy(recording->session);
    sink_deinit(&recording->sink);
    fd_guard(&recording->signals);
}

static int run(int argc, char **argv)
{
    session_save_inheritance();
    struct settings settings = { .output = DEFAULT_PROFILE_PATH };
    char **operands = command_parse(&record_command, argc, argv, &settings);
    if (!target_resolve(&settings.target, &record_command, operands))
        command_misused(&record_command,
                        error_create("name a command to run, or a process with -p"));
    bool launches = settings.target.session.command;
    int failure = launches ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    program_on_fatal(failure, NULL);

    SCOPED(recording_deinit) struct recording recording = { &settings, .signals = -1 };
    int status = 0;
    struct error *error = catch_signals(&recording.signals)
                              ?: sink_open(&recording.sink, settings.output)
                                     ?: session_start(&settings.target.session, &recording.session, &status);
    if (error) {
        target_deinit(&settings.target);
        return fail_with(error, status ?: failure);
    }

    if (session_notice(recording.session))
        fprintf(stderr, "sps: %s\n", session_notice(recording.session));
    error = record(&recording);
    bool failed = error;
    if (failed)
        print_error(error);
    else if (!settings.quiet)
        sink_print_summary(&recording.sink, session_profile(recording.session));
    status = launches ? wait_for_child(&recording) : EXIT_SUCCESS;
    target_deinit(&settings.target);
    return failed ? failure : status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    SINK_OPTIONS(FIELD(output), FIELD(quiet)),
    { "duration", 'd', "DURATION", "stop recording after this long", option_period,
      FIELD(target.session.duration_ns) },
    { "delay", 0, "DURATION", "start sampling after this long", option_duration,
      FIELD(target.session.delay_ns) },
    { "no-inline", 0, NULL, "read no DWARF: no inlined calls, files or lines", option_flag,
      FIELD(target.session.no_inline) },
    { 0 },
};

const struct command record_command = {
    .name = "record",
    .summary = "run a program or attach to one, and write a profile",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]...\n"
             "[OPTION]... -p PID[,PID]...\n"
             "[OPTION]... -t TID[,TID]...",
    .description = "Samples a program with all of its threads and children, until it ends, the\n"
                   "duration is over, or Ctrl-C. The program keeps its streams and signals, and\n"
                   "its exit status becomes that of sps. A process that sps attached to runs on.",
    .groups =
        (const struct option_group[]){
            { "What to sample", target_options, FIELD(target) },
            { "The recording", options, 0 },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps record -- ./app input.txt", "record a whole run" },
            { "sps record -p 1234 -d 10s", "record a running process for ten seconds" },
            { "sps record -F 4999 -o fast.data -- make -j8", "a higher rate, and another file" },
            { 0 },
        },
    .launches = true,
    .run = run,
};
