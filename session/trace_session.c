#include "session/trace_session.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "record/calls/channel.h"
#include "record/calls/roster.h"
#include "record/markers/marker_collector.h"
#include "record/threads/command_line.h"
#include "session/launch.h"
#include "session/own_usage.h"
#include "source/watchdog.h"

/** A thread that dies with no warning is known to have lived until this long before, at least. */
#define LONGEST_SLEEP (5 * NS_PER_MS)
#define MARKER_INTERVAL (20 * NS_PER_MS)

struct trace_session {
    const struct trace_options *options;
    struct source source;
    struct trace_context context;
    struct trace_channel channel;
    struct frame_table frames;
    struct module_table modules;
    struct marker_collector *markers;
    uint64_t next_markers;
    struct launch child;
    struct watchdog watchdog;
    /** -1 until the child has been reaped. */
    int child_status;
    uint64_t earlier_cpu_ns;

    struct trace_roster roster;
    /** What the doorbell held before the last round; and whether that round left work. */
    uint32_t doorbell;
    bool is_busy;
    /** The length of the pauses that have markers, on the probes' clock. */
    uint64_t marked_pauses;
    uint32_t refused_threads;
    struct retention retention;
};

static void on_child_signal(int number)
{
    (void)number;
}

/** So that the program's end cuts our sleep short. */
static void listen_for_child(void)
{
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child_signal, .sa_flags = SA_RESTART },
              NULL);
}

static struct error *launch(struct trace_session *session, int *status_ret)
{
    const struct trace_options *options = session->options;
    struct trace_context *context = &session->context;
    const struct timeline *timeline = &context->timeline;
    struct error *error;
    if ((error = trace_channel_open(&session->channel, context->uses_ticks)) ||
        (error = launch_hold(options->command, options->streams, &session->child)))
        return error;
    context->memory = session->channel.memory;
    trace_set_paused(context->memory, options->paused, trace_context_read_clock(context));
    launch_raise_own_limits();
    listen_for_child();
    marker_collector_listen(session->markers, session->child.pid);
    if (!(error = relay_start(options->relay, session->child.pid, options->command)) &&
        !(error = watchdog_init(&session->watchdog, true)) &&
        !(error = frame_table_init(&session->frames, timeline, true))) {
        session->modules = (struct module_table){ timeline->profile, &session->source, timeline,
                                                  .namer = session->frames.namer };
        error = launch_release(&session->child, options->command[0], status_ret);
    }
    if (error)
        launch_cancel(&session->child);
    return error;
}

struct error *trace_session_start(const struct trace_options *options, struct trace_session **ret,
                                  int *status_ret)
{
    SCOPED(trace_session_guard) struct trace_session *session = xcalloc(1, sizeof *session);
    struct profile *profile = profile_create();
    uint64_t epoch = clock_now();
    session->options = options;
    session->source.is_live = true;
    session->context = (struct trace_context){
        .timeline = { profile, epoch, .is_live = true, .batch = 1 },
        .limits = &options->limits,
        .encoder = call_encoder_create(),
        .uses_ticks = !options->system_clock && ticks_are_trusted(),
    };
    session->markers = marker_collector_create(profile, epoch);
    session->roster.context = &session->context;
    session->roster.modules = &session->modules;
    session->roster.frames = &session->frames;
    session->child_status = -1;
    session->earlier_cpu_ns = reaped_cpu_ns();

    struct profile_facts *facts = &profile->facts;
    facts->start_unix_ns = clock_read(CLOCK_REALTIME);
    facts->ready = true;
    facts->source = profile_intern_string(profile, "trace");
    profile_set_measure(profile, MEASURE_CALLS, "calls", TIME_UNIT);
    note_launch(profile, options->command);

    *status_ret = 0;
    struct error *error = launch(session, status_ret);
    if (!error)
        *ret = TAKE(session);
    return error;
}

void trace_session_destroy(struct trace_session *session)
{
    if (!session)
        return;
    retention_deinit(&session->retention);
    watchdog_deinit(&session->watchdog);
    trace_roster_deinit(&session->roster);
    frame_table_deinit(&session->frames);
    module_table_deinit(&session->modules);
    marker_collector_destroy(session->markers);
    trace_channel_deinit(&session->channel);
    trace_context_deinit(&session->context);
    profile_destroy(session->context.timeline.profile);
    free(session);
}

struct profile *trace_session_profile(struct trace_session *session)
{
    return session->context.timeline.profile;
}

bool trace_session_child_status(struct trace_session *session, int *ret)
{
    int status;
    if (session->child_status < 0 && waitpid(session->child.pid, &status, WNOHANG) > 0)
        session->child_status = status;
    *ret = session->child_status;
    return session->child_status >= 0;
}

void trace_session_toggle_pause(struct trace_session *session)
{
    struct trace_memory *memory = session->context.memory;
    trace_set_paused(memory, !trace_is_paused(memory->pause),
                     trace_context_read_clock(&session->context));
}

/** Marks the pauses that have ended since the last call, as one; at the end, the last one too. */
static void mark_pauses(struct trace_session *session, bool is_end)
{
    struct trace_context *context = &session->context;
    uint64_t pause = context->memory->pause, now = trace_context_read_clock(context);
    if (trace_is_paused(pause) && !is_end)
        return;
    uint64_t all = trace_is_paused(pause) ? now - pause / 2 : pause / 2;
    uint64_t last = trace_is_paused(pause) ? now : context->memory->last_resumed;
    uint64_t end = trace_context_time(context, last);
    uint64_t start = trace_context_time(context, last - (all - session->marked_pauses));
    session->marked_pauses = all;
    if (start < end) {
        profile_mark(context->timeline.profile, "sps:paused", NULL, start, end);
        context->timeline.profile->facts.paused_ns += end - start;
    }
}

void trace_session_step(struct trace_session *session)
{
    struct trace_memory *memory = session->context.memory;
    if (!session->is_busy) {
        memory->recorder_sleeps = true;
        trace_sleep(&memory->doorbell, session->doorbell, LONGEST_SLEEP);
        memory->recorder_sleeps = false;
    }
    session->doorbell = memory->doorbell;
    uint64_t now = clock_now();
    session->is_busy = trace_roster_serve(&session->roster);
    mark_pauses(session, false);
    if (now >= session->next_markers)
        watchdog_feed(&session->watchdog);
    if (now >= session->next_markers && !marker_collector_step(session->markers, now))
        session->next_markers = now + MARKER_INTERVAL;
    module_table_end_batch(&session->modules);
    namer_exchange(session->frames.namer);
    session->context.timeline.batch++;
}

static void note_facts(struct trace_session *session)
{
    struct trace_context *context = &session->context;
    struct profile_facts *facts = &context->timeline.profile->facts;
    facts->wall_ns = trace_context_time(context, trace_context_read_clock(context));
    double probe_ns =
        (double)context->memory->probe_cost * context->clock.ns_per_tick / TRACE_TIMED_CALLS;
    facts->probe_ns = (uint64_t)MIN(probe_ns + 0.5, (double)NS_PER_MS);
    uint32_t refused = context->memory->refused_threads;
    facts->lost_threads += refused - session->refused_threads;
    session->refused_threads = refused;
    facts->cpu_ns = reaped_cpu_ns() - session->earlier_cpu_ns;
    facts->own_cfi_bytes = module_table_cfi_bytes(&session->modules);
    note_own_usage(facts);
}

void trace_session_settle(struct trace_session *session)
{
    vector_for_each (entry, &session->roster.entries)
        call_log_settle(&entry->thread.calls.log);
    trace_roster_read_names(&session->roster);
    note_facts(session);
}

/** A stack has a node in the log of each thread that has been in it, and slots in indexes. */
static size_t weigh(void *self)
{
    const struct trace_session *session = self;
    size_t nodes = 0;
    vector_for_each (entry, &session->roster.entries)
        nodes += entry->thread.calls.log.nodes.count;
    return MAX(nodes, session->context.timeline.profile->stacks.count) *
           (sizeof(struct call_node) + 3 * sizeof(struct id_slot));
}

static void settle(void *self)
{
    trace_session_settle(self);
}

static void follow(void *self, const struct renumbering *renumbering)
{
    struct trace_session *session = self;
    if (!renumbering)
        return;
    file_ids_follow(&session->context.encoder->ids, renumbering);
    vector_for_each (entry, &session->roster.entries)
        call_log_forget_stacks(&entry->thread.calls.log);
}

struct retention *trace_session_retain(struct trace_session *session)
{
    static const struct id_holder_ops ops = { .weigh = weigh, .settle = settle, .follow = follow };
    retention_init(&session->retention, trace_session_profile(session), RETENTION_OF_TRACE);
    retention_add_holder(&session->retention, &ops, session);
    return &session->retention;
}

void trace_session_stop(struct trace_session *session)
{
    trace_channel_shut(&session->channel);
    watchdog_deinit(&session->watchdog);
    trace_roster_finish(&session->roster);
    mark_pauses(session, true);
    marker_collector_finish(session->markers, clock_now());
    module_table_end_batch(&session->modules);
    namer_exchange(session->frames.namer);
    note_facts(session);
}

bool trace_session_await_names(struct trace_session *session)
{
    bool has_all = namer_await(session->frames.namer);
    note_own_usage(&session->context.timeline.profile->facts);
    return has_all;
}
