#include "session/gate.h"

#include <sys/timerfd.h>

#include "base/clock.h"
#include "source/sources.h"

/** By then a program has shown whether it has libsps, and can end a pause by itself. */
#define PAUSE_BEFORE_REST (500 * NS_PER_MS)

static void set_timer(const struct gate *gate, uint64_t time)
{
    struct itimerspec setting = { .it_value = timespec_from_ns(time) };
    timerfd_settime(gate->run->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void become_ready(struct gate *gate)
{
    uint64_t now = clock_now();
    struct profile *profile = gate->run->profile;
    profile->facts.ready = true;
    if (!profile_is_trace(profile)) { // probes miss nothing
        uint64_t time = now - gate->epoch;
        profile->facts.ready_ns = profile->facts.ready_ns ?: time;
        profile_mark(profile, "sps:ready", NULL, time, time);
    }
    gate->starts = 0;
    gate->ends = gate->options->duration_ns ? now + gate->options->duration_ns : 0;
    set_timer(gate, gate->ends);
}

static void switch_sources(struct source *first, bool on)
{
    for_each_source (source, first)
        source->ops->set_sampling(source, on);
}

static void set_paused_at(const struct run *run, bool paused, uint64_t time)
{
    if (profile_is_trace(run->profile))
        switch_sources(run->source, !paused); // the recorder hears of it from the probes
    else
        pauses_set(recorder_pauses(run->recorder), paused, time);
}

void gate_begin(struct gate *gate, uint64_t start)
{
    const struct session_options *options = gate->options;
    gate->sources_rest = false;
    if (options->paused)
        set_paused_at(gate->run, true, start);
    if (options->delay_ns) {
        switch_sources(options->sources, false); // the sampler starts out so
        gate->starts = clock_now() + options->delay_ns;
        set_timer(gate, gate->starts);
    } else {
        become_ready(gate);
    }
}

void gate_open_if_due(struct gate *gate)
{
    if (!gate->starts || clock_now() < gate->starts)
        return;
    switch_sources(gate->run->source, true);
    become_ready(gate);
}

bool gate_time_is_up(const struct gate *gate)
{
    return gate->ends && clock_now() >= gate->ends;
}

static void set_sources_resting(struct gate *gate, bool rests, uint64_t now)
{
    gate->sources_rest = rests;
    switch_sources(gate->run->source, !rests);
    if (!rests)
        pauses_add(recorder_pauses(gate->run->recorder),
                   (struct pause_change){ now, PAUSE_SOURCE_BACK });
}

void gate_set_paused(struct gate *gate, bool paused)
{
    uint64_t now = clock_now();
    if (!paused && gate->sources_rest)
        set_sources_resting(gate, false, now);
    set_paused_at(gate->run, paused, now);
}

void gate_rest_or_wake(struct gate *gate)
{
    struct pauses *pauses = recorder_pauses(gate->run->recorder);
    uint64_t now = clock_now();
    bool rests = pauses->is_wanted && !pauses->program_may_resume &&
                 now > pauses->wanted_at + PAUSE_BEFORE_REST;
    rests |= gate->is_idle;
    if (!gate->starts && !profile_is_trace(gate->run->profile) && rests != gate->sources_rest)
        set_sources_resting(gate, rests, now);
}
