#include "session/session.h"

#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "record/calls/call_recorder.h"
#include "session/gate.h"
#include "source/sources.h"

/** How often the facts about the profiler's own cost are brought up to date. */
#define USAGE_INTERVAL (500 * NS_PER_MS)
#define DOZING_USAGE_INTERVAL (5 * NS_PER_SECOND)
/** Under overload some name is always awaited, so an urgent compaction has to wait for them. */
#define NAMES_PATIENCE (250 * NS_PER_MS)

struct session {
    struct session_options options;
    struct profile *profile;
    /** Closed only if a further run could not begin. The session is then finished. */
    struct run run;
    struct gate gate;
    unsigned run_number;
    /** That of the last run before this one that failed, or 0. */
    int earlier_status;
    /** Where the first run began to read its standard input; -1 if that is no file. */
    off_t input_offset;
    struct retention retention;
    /** When a compaction may again wait for names. */
    uint64_t next_patience;
    uint64_t epoch;
    uint64_t next_usage;
    bool is_finished;
};

static struct error *begin_run(struct session *session, int *status_ret)
{
    const struct session_options *options = &session->options;
    uint64_t start = session->run_number++ ? session_time(session) : 0;
    struct error *error = run_open(&session->run, options, session->profile, session->epoch);
    if (error)
        return error;
    session_mark(session, "sps:open", start);
    gate_begin(&session->gate, session->epoch + start);
    return run_release(&session->run, options->command, status_ret);
}

struct error *session_start(const struct session_options *options, struct session **ret,
                            int *status_ret)
{
    SCOPED(session_guard) struct session *session = xmalloc(sizeof *session);
    *session = (struct session){
        .options = *options,
        .profile = profile_create(),
        .input_offset = options->further_runs ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1,
        .epoch = clock_now(),
    };
    session->gate = (struct gate){ &session->run, &session->options, .epoch = session->epoch };
    session->profile->facts.stack_content = options->stacks;
    session->profile->facts.start_unix_ns = clock_read(CLOCK_REALTIME);
    struct utsname system;
    if (uname(&system) == 0)
        session->profile->facts.host = profile_intern_string(session->profile, system.nodename);
    *status_ret = 0;
    struct error *error = begin_run(session, status_ret);
    if (!error)
        *ret = TAKE(session);
    return error;
}

unsigned session_run(const struct session *session)
{
    return session->run_number;
}

bool session_has_runs_left(const struct session *session)
{
    return session->run_number <= session->options.further_runs;
}

struct error *session_run_again(struct session *session)
{
    session->earlier_status = session->run.child_status ?: session->earlier_status;
    run_close(&session->run);
    if (session->input_offset >= 0)
        lseek(STDIN_FILENO, session->input_offset, SEEK_SET);
    session->profile->facts.ready = false;
    session->profile->facts.has_repeats = true; // each recorder adds modules and frames anew
    struct error *error = begin_run(session, &(int){ 0 });
    session->is_finished = error;
    session->profile->facts.finished = false;
    return error;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    retention_deinit(&session->retention);
    run_close(&session->run);
    profile_destroy(session->profile);
    free(session);
}

struct profile *session_profile(struct session *session)
{
    return session->profile;
}

const char *session_notice(const struct session *session)
{
    return session->run.source->notice;
}

const struct source *session_source(const struct session *session)
{
    return session->run.source;
}

pid_t session_child(const struct session *session)
{
    return session->run.child.pid;
}

uint64_t session_time(const struct session *session)
{
    return clock_now() - session->epoch;
}

void session_mark(struct session *session, const char *name, uint64_t start)
{
    // A trace marks only the times at which sps has held the program up.
    if (!profile_is_trace(session->profile))
        profile_mark(session->profile, name, NULL, start, session_time(session));
}

void session_await(struct session *session, struct wakeups *wakeups)
{
    for_each_source (source, session->run.source) {
        if (source->ops->await) {
            source->ops->await(source);
            wakeups_by(wakeups, 0);
        }
    }
    wakeups_add(wakeups, session->run.poller);
    struct finder *finder = session->is_finished ? NULL : session->run.finder;
    if (finder)
        finder_watch(finder, wakeups);
    wakeups_await(wakeups);
    if (finder)
        finder_step(finder, wakeups);
}

bool session_child_status(struct session *session, int *ret)
{
    bool has_ended = run_reap(&session->run);
    *ret = session->run.child_status ?: session->earlier_status;
    return has_ended;
}

void session_set_paused(struct session *session, bool paused)
{
    gate_set_paused(&session->gate, paused);
}

void session_set_idle(struct session *session, bool idle)
{
    session->gate.is_idle = idle;
    gate_rest_or_wake(&session->gate);
}

bool session_is_paused(const struct session *session)
{
    return recorder_pauses(session->run.recorder)->is_wanted;
}

/** Each wake-up costs as much as several samples, which tells at a low rate. */
static bool may_doze(const struct session *session)
{
    const struct source *source = session->run.source;
    return session->options.is_unattended && source->hz && source->hz <= LIVE_LOW_HZ &&
           !source->next && !session->options.wall &&
           !recorder_pauses(session->run.recorder)->program_may_resume && !source->is_whole_machine;
}

/** A snapshot counts only if it is taken before the end, and the first step may be late. */
static bool lacks_first_snapshots(const struct session *session)
{
    return session->options.wall &&
           !session_has_events_until(session, session->profile->facts.ready_ns);
}

struct error *session_step(struct session *session)
{
    if (session->is_finished)
        return NULL;
    gate_open_if_due(&session->gate);
    if (gate_time_is_up(&session->gate) && lacks_first_snapshots(session))
        session_catch_up(session, session->profile->facts.ready_ns);
    session->run.source->may_doze = may_doze(session);
    struct error *error = run_step(&session->run);
    bool dozes = session->run.source->urgency == URGENCY_LEAST;
    gate_rest_or_wake(&session->gate);
    run_reap(&session->run);
    if (clock_now() >= session->next_usage) {
        session->next_usage = clock_now() + (dozes ? DOZING_USAGE_INTERVAL : USAGE_INTERVAL);
        note_own_usage(&session->profile->facts);
    }
    return error;
}

void session_settle(struct session *session)
{
    if (profile_is_trace(session->profile) && !session->is_finished)
        call_recorder_settle(recorder_calls(session->run.recorder));
}

bool session_is_over(const struct session *session)
{
    return session->run.source->ended || session->run.child_status >= 0 ||
           (gate_time_is_up(&session->gate) && !lacks_first_snapshots(session));
}

struct error *session_stop(struct session *session)
{
    if (session->is_finished)
        return NULL;
    session->is_finished = true;
    struct error *error = run_stop(&session->run);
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
    return recorder_has_process(session->run.recorder, pid);
}

void session_prepare_excerpt(struct session *session, uint64_t time)
{
    pauses_add(recorder_pauses(session->run.recorder),
               (struct pause_change){ session->epoch + time, PAUSE_FLUSH });
    session->next_usage = 0;
    session_catch_up(session, time);
}

void session_catch_up(struct session *session, uint64_t time)
{
    if (time > session_time(session) || session_has_events_until(session, time))
        return;
    for_each_source (source, session->run.source)
        if (source->ops->catch_up)
            source->ops->catch_up(source);
}

bool session_has_events_until(const struct session *session, uint64_t time)
{
    return sources_read_until(session->run.source) >= session->epoch + time;
}

bool session_await_names(struct session *session)
{
    return !session->run.recorder || recorder_await_names(session->run.recorder);
}

void session_add_open_spans(struct session *session)
{
    recorder_add_open_spans(session->run.recorder);
}

int64_t session_unsampled_ns(const struct session *session, uint64_t *time_ret)
{
    const struct pauses *pauses = recorder_pauses(session->run.recorder);
    *time_ret = MAX(pauses->counted_at, session->epoch) - session->epoch;
    return pauses->unsampled_ns;
}

/** Frames can get new ids only while no name is awaited. */
static bool allows_compaction(void *self, bool is_urgent)
{
    struct session *session = self;
    if (session->is_finished || session_is_over(session))
        return false;
    if (session->retention.policy.keeps_frames)
        return true;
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
    recorder_copy_rows(((struct session *)self)->run.recorder, copier);
}

struct retention *session_retain(struct session *session, struct retention_policy policy)
{
    static const struct id_holder_ops ops = { .allows_compaction = allows_compaction,
                                              .copy_rows = copy_rows };
    retention_init(&session->retention, session->profile, policy);
    retention_add_holder(&session->retention, &ops, session);
    if (profile_is_trace(session->profile))
        retention_add_holder(&session->retention, &call_recorder_holder,
                             recorder_calls(session->run.recorder));
    return &session->retention;
}

void session_bound_memory(struct session *session)
{
    if (session->retention.window.profile)
        retention_step(&session->retention);
}
