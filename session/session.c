#include "session/session.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perf/open/event_kind.h"
#include "perf/open/plan.h"
#include "record/calls/call_recorder.h"
#include "record/recorder.h"
#include "record/threads/command_line.h"
#include "session/launch.h"
#include "session/own_usage.h"
#include "source/sources.h"
#include "source/system/procfs.h"

/** How often the facts about the profiler's own cost are brought up to date. */
#define USAGE_INTERVAL (500 * NS_PER_MS)
/** By then a program has shown whether it has libsps, and can end a pause by itself. */
#define PAUSE_BEFORE_REST (500 * NS_PER_MS)
/** An exit can hang, as on a file server that is gone. */
#define LONGEST_TEARDOWN (2 * NS_PER_SECOND)
#define TEARDOWN_POLL (200 * NS_PER_US)
/** Under overload some name is always awaited, so an urgent compaction has to wait for them. */
#define NAMES_PATIENCE (250 * NS_PER_MS)

struct session {
    struct profile *profile;
    /** The first of a list. It tells of the targets, and its end is the session's. */
    struct source *source;
    /** The one that the session has opened, if any. */
    struct source *sampler;
    struct recorder *recorder;
    struct retention retention;
    /** When a compaction may again wait for names. */
    uint64_t next_patience;
    struct launch child;
    /** -1 until the child has been reaped. */
    int child_status;
    /** What reaped_cpu_ns() gave before the launch. */
    uint64_t earlier_cpu_ns;
    bool was_delayed;
    /** The sources have been switched off for a pause. */
    bool sources_rest;
    bool is_idle;
    /** Watches the sources and the timer, which rings at the end of the delay and the duration. */
    int poller;
    int timer;
    uint64_t epoch;
    uint64_t duration;
    /** When sampling is to start and to end; 0 if it has started, or has no end. */
    uint64_t starts;
    uint64_t ends;
    uint64_t next_usage;
    bool is_finished;
};

static void set_timer(const struct session *session, uint64_t time)
{
    struct itimerspec setting = { .it_value = timespec_from_ns(time) };
    timerfd_settime(session->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void become_ready(struct session *session)
{
    uint64_t now = clock_now();
    struct profile_facts *facts = &session->profile->facts;
    facts->ready = true;
    if (!session->source->traces_calls) { // probes miss nothing
        facts->ready_ns = now - session->epoch;
        profile_mark(session->profile, "sps:ready", NULL, facts->ready_ns, facts->ready_ns);
    }
    session->starts = 0;
    session->ends = session->duration ? now + session->duration : 0;
    set_timer(session, session->ends);
}

static void note_command(struct profile *profile, const struct session_options *options)
{
    if (options->command) {
        note_launch(profile, options->command);
    } else if (!options->whole_machine) {
        SCOPED(command_line_deinit) struct command_line line = { 0 };
        command_line_read(&line, options->ids[0], SIZE_MAX);
        note_command_line(profile, &line);
    }
}

static struct error *open_sampler(struct session *session, const struct session_options *options)
{
    struct live_options live = {
        .target = options->ids_are_threads ? LIVE_THREADS : LIVE_PROCESSES,
        .ids = options->ids,
        .id_count = options->id_count,
        .with_descendants = options->with_descendants,
        .event = options->event,
        .method = options->method,
        .plan = options->plan,
        .hz = options->hz,
        .period = options->period,
        .stack_bytes = options->stack_bytes
                           ?: options->stacks == STACKS_LEAF ? STACK_BYTES_MIN
                                                             : 0,
        .paused = options->delay_ns > 0,
        .switches = options->wall,
    };
    if (options->whole_machine) {
        live.target = LIVE_MACHINE;
    } else if (options->command) {
        live.target = LIVE_LAUNCHED;
        live.ids = &session->child.pid;
        live.id_count = 1;
    }
    const struct event_kind *event_kind;
    struct error *error = event_kind_find(options->event, &event_kind);
    if (error)
        return error;
    if (options->wall && !event_kind_is_clock(event_kind))
        return error_advise(
            error_create("wall time can't be added to a count of %s", event_kind->unit),
            "Leave out --wall or -e.");
    return live_open(&live, &session->sampler);
}

static struct error *open_sources(struct session *session, const struct session_options *options)
{
    launch_raise_own_limits();
    session->source = options->sources;
    if (session->source && !options->hz)
        return NULL;
    struct error *error = open_sampler(session, options);
    if (!error) {
        session->sampler->next = options->sources;
        session->source = session->sampler;
    }
    return error;
}

static struct error *open_poller(struct session *session)
{
    session->poller = epoll_create1(EPOLL_CLOEXEC);
    session->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    struct epoll_event readable = { .events = EPOLLIN };
    bool has_failed = session->poller < 0 || session->timer < 0 ||
                      epoll_ctl(session->poller, EPOLL_CTL_ADD, session->timer, &readable);
    for_each_source (source, session->source)
        if (!has_failed && source->fd >= 0)
            has_failed = epoll_ctl(session->poller, EPOLL_CTL_ADD, source->fd, &readable);
    if (has_failed)
        return error_advise(error_os(errno, "cannot wait for samples"),
                            "Check the limit on descriptors: ulimit -n");
    return NULL;
}

static void switch_sources(struct source *first, bool on)
{
    for_each_source (source, first)
        source->ops->set_sampling(source, on);
}

static void set_paused_at(struct session *session, bool paused, uint64_t time)
{
    if (session->source->traces_calls)
        switch_sources(session->source, !paused); // the recorder hears of it from the probes
    else
        pauses_set(recorder_pauses(session->recorder), paused, time);
}

static struct error *open_all(struct session *session, const struct session_options *options,
                              int *status_ret)
{
    struct recorder_options recording = {
        .epoch = session->epoch,
        .no_inline = options->no_inline,
        .call_limits = options->call_limits,
        .wall = options->wall,
    };
    struct error *error;
    if ((error = open_sources(session, options)) || (error = open_poller(session)) ||
        (error =
             recorder_create(session->source, session->profile, &recording, &session->recorder)))
        return error;
    if (options->command)
        recorder_take_markers_of(session->recorder, session->child.pid, false);
    for (size_t i = 0; i < options->id_count; i++)
        recorder_take_markers_of(session->recorder, options->ids[i], true);
    session_mark(session, "sps:open", 0);

    note_command(session->profile, options);
    if (options->paused)
        set_paused_at(session, true, session->epoch);
    if (options->delay_ns) {
        switch_sources(options->sources, false); // the sampler starts out so
        session->starts = clock_now() + options->delay_ns;
        set_timer(session, session->starts);
    } else {
        become_ready(session);
    }
    return options->command ? launch_release(&session->child, options->command[0], status_ret)
                            : NULL;
}

struct error *session_start(const struct session_options *options, struct session **ret,
                            int *status_ret)
{
    SCOPED(session_guard) struct session *session = xmalloc(sizeof *session);
    *session = (struct session){
        .profile = profile_create(),
        .child_status = -1,
        .earlier_cpu_ns = reaped_cpu_ns(),
        .was_delayed = options->delay_ns > 0,
        .poller = -1,
        .timer = -1,
        .epoch = clock_now(),
        .duration = options->duration_ns,
    };
    session->profile->facts.stack_content = options->stacks;
    session->profile->facts.start_unix_ns = clock_read(CLOCK_REALTIME);
    struct utsname system;
    if (uname(&system) == 0)
        session->profile->facts.host = profile_intern_string(session->profile, system.nodename);
    *status_ret = 0;

    struct error *error =
        options->command ? launch_hold(options->command, options->streams, &session->child) : NULL;
    if (error)
        return error;
    if (options->relay)
        error = relay_start(options->relay, session->child.pid, options->command);
    if (error || (error = open_all(session, options, status_ret))) {
        source_destroy(TAKE(session->sampler));
        if (options->command)
            launch_cancel(&session->child);
        return error;
    }
    *ret = TAKE(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    retention_deinit(&session->retention);
    recorder_destroy(session->recorder);
    source_destroy(session->sampler);
    fd_guard(&session->timer);
    fd_guard(&session->poller);
    profile_destroy(session->profile);
    free(session);
}

struct profile *session_profile(struct session *session)
{
    return session->profile;
}

const char *session_notice(const struct session *session)
{
    return session->source->notice;
}

const struct source *session_source(const struct session *session)
{
    return session->source;
}

pid_t session_child(const struct session *session)
{
    return session->child.pid;
}

uint64_t session_time(const struct session *session)
{
    return clock_now() - session->epoch;
}

void session_mark(struct session *session, const char *name, uint64_t start)
{
    // A trace marks only the times at which sps has held the program up.
    if (!session->source->traces_calls)
        profile_mark(session->profile, name, NULL, start, session_time(session));
}

void session_await(struct session *session, struct wakeups *wakeups)
{
    for_each_source (source, session->source) {
        if (source->ops->await) {
            source->ops->await(source);
            wakeups_by(wakeups, 0);
        }
    }
    wakeups_add(wakeups, session->poller);
    wakeups_await(wakeups);
}

bool session_child_status(struct session *session, int *ret)
{
    int status;
    if (session->child.pid && session->child_status < 0 &&
        live_wait(session->source, session->child.pid, &status) == session->child.pid)
        session->child_status = status;
    *ret = session->child_status;
    return session->child_status >= 0;
}

static void set_sources_resting(struct session *session, bool rests, uint64_t now)
{
    session->sources_rest = rests;
    switch_sources(session->source, !rests);
    if (!rests)
        pauses_add(recorder_pauses(session->recorder),
                   (struct pause_change){ now, PAUSE_SOURCE_BACK });
}

static void rest_or_wake_sources(struct session *session)
{
    struct pauses *pauses = recorder_pauses(session->recorder);
    uint64_t now = clock_now();
    bool rests = pauses->is_wanted && !pauses->program_may_resume &&
                 now > pauses->wanted_at + PAUSE_BEFORE_REST;
    rests |= session->is_idle;
    if (!session->starts && !session->source->traces_calls && rests != session->sources_rest)
        set_sources_resting(session, rests, now);
}

void session_set_paused(struct session *session, bool paused)
{
    uint64_t now = clock_now();
    if (!paused && session->sources_rest)
        set_sources_resting(session, false, now);
    set_paused_at(session, paused, now);
}

void session_set_idle(struct session *session, bool idle)
{
    session->is_idle = idle;
    rest_or_wake_sources(session);
}

bool session_is_paused(const struct session *session)
{
    return recorder_pauses(session->recorder)->is_wanted;
}

struct error *session_step(struct session *session)
{
    if (session->is_finished)
        return NULL;
    if (session->starts && clock_now() >= session->starts) {
        switch_sources(session->source, true);
        become_ready(session);
    }
    struct error *error = recorder_step(session->recorder);
    rest_or_wake_sources(session);
    int status;
    session_child_status(session, &status);
    if (clock_now() >= session->next_usage) {
        session->next_usage = clock_now() + USAGE_INTERVAL;
        note_own_usage(&session->profile->facts);
    }
    return error;
}

void session_settle(struct session *session)
{
    if (session->source->traces_calls && !session->is_finished)
        call_recorder_settle(recorder_calls(session->recorder));
}

bool session_is_over(const struct session *session)
{
    return session->source->ended || session->child_status >= 0 ||
           (session->ends && clock_now() >= session->ends);
}

/**
 * A program's events end before the kernel has freed its memory, and it can be reaped. Returns the
 * session's time after the wait, or 0 if there was none.
 */
static uint64_t await_teardown(struct session *session)
{
    uint64_t waited_until = 0, limit = session_time(session) + LONGEST_TEARDOWN;
    int status;
    struct thread_stat stat;
    // Events also end at the exec of a set-user-ID program, which is no reason to wait.
    while (!session_child_status(session, &status) && waited_until < limit &&
           procfs_process_stat(session->child.pid, &stat) && stat.is_exiting) {
        usleep(TEARDOWN_POLL / NS_PER_US);
        waited_until = session_time(session);
    }
    return waited_until;
}

/** Perf events stop counting before the kernel takes a process down: a tenth of a short one. */
static void count_exits(struct session *session, uint64_t torn_down_at)
{
    struct profile_facts *facts = &session->profile->facts;
    bool has_gaps = session->was_delayed || facts->paused_ns;
    // Probes count no CPU time, so this is all that a trace has.
    if (session->child_status < 0 || (has_gaps && !session->source->traces_calls))
        return;
    facts->cpu_ns = MAX(facts->cpu_ns, reaped_cpu_ns() - session->earlier_cpu_ns);
    facts->wall_ns = MAX(facts->wall_ns, torn_down_at);
}

struct error *session_stop(struct session *session)
{
    if (session->is_finished)
        return NULL;
    session->is_finished = true;
    uint64_t torn_down_at =
        session->child.pid && session->source->ended ? await_teardown(session) : 0;

    struct error *error = NULL;
    for_each_source (source, session->source)
        source->ops->stop(source);
    while (!error && !sources_have_ended(session->source))
        error = recorder_step(session->recorder);
    if (session->child_status >= 0 && session->sampler)
        recorder_note_survivors(session->recorder);
    recorder_stop(session->recorder);
    count_exits(session, torn_down_at);
    if (session->child_status >= 0)
        profile_set_fate(session->profile, (uint32_t)session->child.pid, session->child_status);
    note_own_usage(&session->profile->facts);
    session->profile->facts.finished = !error;
    return error;
}

struct error *session_finish(struct session *session)
{
    struct error *error = session_stop(session);
    while (!session_await_names(session))
        continue;
    note_own_usage(&session->profile->facts);
    return error;
}

bool session_has_process(const struct session *session, uint32_t pid)
{
    return recorder_has_process(session->recorder, pid);
}

void session_prepare_excerpt(struct session *session, uint64_t time)
{
    pauses_add(recorder_pauses(session->recorder),
               (struct pause_change){ session->epoch + time, PAUSE_FLUSH });
    session->next_usage = 0;
    if (time > session_time(session) || session_has_events_until(session, time))
        return;
    for_each_source (source, session->source)
        if (source->ops->catch_up)
            source->ops->catch_up(source);
}

bool session_has_events_until(const struct session *session, uint64_t time)
{
    return sources_read_until(session->source) >= session->epoch + time;
}

bool session_holds_samples_before(const struct session *session, uint64_t time)
{
    return recorder_holds_before(session->recorder, time);
}

void session_release_samples(struct session *session, uint64_t time, uint32_t pid)
{
    recorder_release_before(session->recorder, time, pid);
}

bool session_await_names(struct session *session)
{
    return recorder_await_names(session->recorder);
}

void session_add_open_spans(struct session *session)
{
    recorder_add_open_spans(session->recorder);
}

int64_t session_unsampled_ns(const struct session *session, uint64_t *time_ret)
{
    const struct pauses *pauses = recorder_pauses(session->recorder);
    *time_ret = MAX(pauses->counted_at, session->epoch) - session->epoch;
    return pauses->unsampled_ns;
}

/** Rows can get new ids only while no name is awaited. */
static bool allows_compaction(void *self, bool is_urgent)
{
    struct session *session = self;
    if (session->is_finished || session_is_over(session))
        return false;
    uint64_t deadline = 0;
    if (is_urgent && clock_now() >= session->next_patience) {
        deadline = clock_now() + NAMES_PATIENCE;
        session->next_patience = deadline + NAMES_PATIENCE;
    }
    while (!session_await_names(session))
        if (clock_now() >= deadline)
            return false;
    return true;
}

static void copy_rows(void *self, struct copier *copier)
{
    recorder_copy_rows(((struct session *)self)->recorder, copier);
}

struct retention *session_retain(struct session *session, struct retention_policy policy)
{
    static const struct id_holder_ops ops = { .allows_compaction = allows_compaction,
                                              .copy_rows = copy_rows };
    retention_init(&session->retention, session->profile, policy);
    if (session->source->traces_calls)
        retention_add_holder(&session->retention, &call_recorder_holder,
                             recorder_calls(session->recorder));
    else
        retention_add_holder(&session->retention, &ops, session);
    return &session->retention;
}

void session_bound_memory(struct session *session)
{
    if (session->retention.window.profile)
        retention_step(&session->retention);
}
