#include "record/calls/call_recorder.h"

#include <sys/resource.h>

#include "base/alloc.h"
#include "record/calls/roster.h"
#include "source/system/system.h"

struct call_recorder {
    struct trace_context context;
    struct trace_roster roster;
    struct pauses *pauses;
    /** On the probes' clock: the length of the pauses that have ended, and the next one's start. */
    uint64_t ended_pauses;
    uint64_t pause_start;
    uint32_t refused_threads;
};

/** The program has our limit. A fiber's stack may lie right below a thread's, so take a bit less.
 */
static int64_t words_in_a_stack(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_STACK, &limit);
    return (int64_t)(MIN(limit.rlim_cur, 1024 * MIB) / sizeof(uint64_t) / 16 * 15);
}

struct call_recorder *call_recorder_create(const struct timeline *timeline,
                                           const struct trace_limits *limits,
                                           struct module_table *modules, struct frame_table *frames,
                                           struct pauses *pauses)
{
    struct call_recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->context = (struct trace_context){ .timeline = *timeline,
                                                .limits = limits,
                                                .encoder = call_encoder_create(),
                                                .fibers.stack_size = words_in_a_stack() };
    recorder->roster.context = &recorder->context;
    recorder->roster.modules = modules;
    recorder->roster.frames = frames;
    recorder->pauses = pauses;
    return recorder;
}

void call_recorder_destroy(struct call_recorder *recorder)
{
    if (!recorder)
        return;
    trace_roster_deinit(&recorder->roster);
    trace_context_deinit(&recorder->context);
    free(recorder);
}

static void tell_pause(struct call_recorder *recorder, bool paused, uint64_t clock)
{
    const struct trace_context *context = &recorder->context;
    uint64_t time = context->timeline.epoch + trace_context_time(context, clock);
    pauses_set(recorder->pauses, paused, MAX(time, recorder->pauses->wanted_at));
}

/** The probes keep only the sum of their pauses, so those between two looks are told as one. */
static void follow_pauses(struct call_recorder *recorder, bool is_end)
{
    struct trace_context *context = &recorder->context;
    uint64_t pause = context->memory->pause, all = pause / 2;
    bool is_paused = trace_is_paused(pause);
    if (!recorder->pauses->is_wanted && (is_paused || all != recorder->ended_pauses)) {
        uint64_t running = is_paused ? pause / 2 : context->memory->last_resumed - all;
        recorder->pause_start = running + recorder->ended_pauses;
        trace_context_read_clock(context);
        tell_pause(recorder, true, recorder->pause_start);
    }
    if (recorder->pauses->is_wanted && (!is_paused || is_end)) {
        uint64_t now = trace_context_read_clock(context);
        all = is_paused ? now - pause / 2 : all;
        tell_pause(recorder, false, recorder->pause_start + (all - recorder->ended_pauses));
        recorder->ended_pauses = all;
    }
}

static void note_facts(struct call_recorder *recorder)
{
    const struct trace_context *context = &recorder->context;
    struct profile_facts *facts = &context->timeline.profile->facts;
    double probe_ns =
        (double)context->memory->probe_cost * context->clock.ns_per_tick / TRACE_TIMED_CALLS;
    facts->probe_ns = (uint64_t)MIN(probe_ns + 0.5, (double)NS_PER_MS);
    uint32_t refused = context->memory->refused_threads;
    facts->lost_threads += refused - recorder->refused_threads;
    recorder->refused_threads = refused;
}

void call_recorder_read(struct call_recorder *recorder, struct calls_event batch)
{
    recorder->context.memory = batch.memory;
    recorder->context.uses_ticks = batch.uses_ticks;
    if (trace_roster_serve(&recorder->roster))
        batch.memory->doorbell++; // so that the source doesn't sleep before the next round
    follow_pauses(recorder, false);
    note_facts(recorder);
}

void call_recorder_settle(struct call_recorder *recorder)
{
    vector_for_each (entry, &recorder->roster.entries)
        call_log_settle(&entry->thread.calls.log);
    trace_roster_read_names(&recorder->roster);
    // The last round has read calls from after the time of its batch.
    const struct timeline *timeline = &recorder->context.timeline;
    timeline->profile->facts.wall_ns = timeline_time(timeline, system_now());
}

void call_recorder_finish(struct call_recorder *recorder)
{
    trace_roster_finish(&recorder->roster);
    follow_pauses(recorder, true);
    note_facts(recorder);
}

/** A stack has a node in the log of each thread that has been in it, and slots in indexes. */
static size_t weigh(void *self)
{
    const struct call_recorder *recorder = self;
    size_t nodes = 0;
    vector_for_each (entry, &recorder->roster.entries)
        nodes += entry->thread.calls.log.nodes.count;
    return MAX(nodes, recorder->context.timeline.profile->stacks.count) *
           (sizeof(struct call_node) + 3 * sizeof(struct id_slot));
}

static void settle(void *self)
{
    call_recorder_settle(self);
}

static void copy_rows(void *self, struct copier *copier)
{
    trace_roster_copy_rows(&((struct call_recorder *)self)->roster, copier);
}

static void follow(void *self, const struct renumbering *renumbering)
{
    struct call_recorder *recorder = self;
    if (!renumbering)
        return;
    file_ids_follow(&recorder->context.encoder->ids, renumbering);
    vector_for_each (entry, &recorder->roster.entries)
        call_log_forget_stacks(&entry->thread.calls.log);
}

const struct id_holder_ops call_recorder_holder = {
    .weigh = weigh, .settle = settle, .copy_rows = copy_rows, .follow = follow
};
