#include "perf/read/stream.h"

#include "base/alloc.h"

static const struct event shared_counter_note = {
    EVENT_NOTE,
    .note = { SCALED_CAUSE, SCALED_ADVICE },
};

void stream_init(struct stream *stream, const struct stream_options *options)
{
    struct perf_events *perf = options->perf;
    *stream = (struct stream){ .options = *options,
                               .perf = perf,
                               .breakpoints = { .perf = perf },
                               .sampling_since = options->paused ? UINT64_MAX : 0 };
    merger_init(&stream->merger, perf, options->reach);
    forkers_init(&stream->forkers, perf, stream->merger.inboxes);
    fork_races_init(&stream->races, perf, options->attached);
    accounting_init(&stream->accounting, perf, options->filter && !options->targets->is_machine);
}

void stream_deinit(struct stream *stream)
{
    forkers_deinit(&stream->forkers);
    throttles_deinit(&stream->throttles);
    overlap_deinit(&stream->overlap);
    fork_races_deinit(&stream->races);
    accounting_deinit(&stream->accounting);
    map_free_all(&stream->heirs);
    merger_deinit(&stream->merger);
}

void stream_pass_on(struct stream *stream, const struct event *event)
{
    if (!stream->options.filter)
        queue_push(stream->options.queue, event);
    else if (process_filter_pass(stream->options.filter, event) && event->type == EVENT_SAMPLE &&
             !event->further)
        accounting_add_sample(&stream->accounting, event->sample.weight);
}

void stream_handle(const struct event *event, void *stream)
{
    stream_pass_on(stream, event);
}

static void deliver_loss(struct stream *stream, size_t channel, struct event loss, uint64_t dropped)
{
    stream->accounting.told_losses[channel] += dropped;
    stream->has_lost = true;
    loss.lost.is_mixed = !stream->perf->plan.rings.tracking;
    stream_pass_on(stream, &loss);
}

void stream_add_heir(struct stream *stream, struct thread_id thread)
{
    free(map_get(&stream->heirs, (uint64_t)thread.tid));
    map_put(&stream->heirs, (uint64_t)thread.tid, xmemdup(&thread, sizeof thread));
}

static void follow_threads(struct stream *stream, const struct event *event)
{
    stream->thread_balance += (event->type == EVENT_FORK) - (event->type == EVENT_EXIT);
    if (event->type == EVENT_FORK) {
        fork_races_note_fork(&stream->races, event);
        if (stream->perf->plan.kind == PLAN_BUSY || stream->options.adopts)
            stream_add_heir(stream, (struct thread_id){ (pid_t)event->pid, (pid_t)event->tid });
    } else if (event->type == EVENT_EXIT) {
        free(map_remove(&stream->heirs, event->tid));
    }
}

static void scale_sample(struct stream *stream, struct event *event)
{
    struct accounting *accounting = &stream->accounting;
    event->sample.weight =
        (uint64_t)((double)event->sample.weight * accounting->scales[event->further]);
    if (!accounting->has_scaled)
        queue_push(stream->options.queue, &shared_counter_note);
    accounting->has_scaled = true;
}

static void deliver(void *context, size_t channel, struct letter *letter)
{
    struct stream *stream = context;
    const struct event *event = &letter->decoded.event;
    if (letter->result != DECODE_EVENT &&
        !throttles_pair(&stream->throttles, letter->result, &letter->decoded))
        return;
    if (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH &&
        !breakpoints_follow(&stream->breakpoints, &letter->decoded))
        return;
    if (event->type == EVENT_BREAKPOINT) {
        stream_pass_on(stream, event);
        return;
    }
    if (event->type == EVENT_LOST) {
        deliver_loss(stream, channel, *event, letter->dropped);
        return;
    }
    if (event->type == EVENT_SAMPLE)
        stream->accounting.sampled[event->further] += event->sample.weight;
    if (stream->options.attached && !letter->is_young &&
        overlap_is_duplicate(&stream->overlap, stream->perf, channel, &letter->decoded))
        return;
    if (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH)
        follow_threads(stream, event);
    else if (event->time < stream->sampling_since)
        return;
    if (event->type == EVENT_SAMPLE && stream->accounting.scales[event->further] > 0)
        scale_sample(stream, &letter->decoded.event);
    if (!event->further &&
        ((!stream_is_paused(stream) && !stream->has_ended) || event->type == EVENT_EXIT))
        forkers_follow(&stream->forkers, letter);
    stream->has_urgent_sample |= letter->is_urgent;
    stream_pass_on(stream, event);
}

uint64_t stream_advance(struct stream *stream, uint64_t limit, uint64_t spare_from)
{
    return merger_run(&stream->merger, limit, spare_from, deliver, stream);
}

void stream_catch_up(struct stream *stream, uint64_t limit)
{
    stream_advance(stream, limit, MERGE_ALL);
}

void stream_tell_cpu_ns(struct stream *stream, uint64_t time)
{
    queue_push_count(stream->options.queue, time, stream->accounting.cpu_ns);
    for (uint32_t further = 1; stream->has_lost && further <= stream->perf->attrs.further_count;
         further++) {
        struct event loss = { EVENT_LOST, .further = further, .time = time, .lost.since = time };
        if ((loss.lost.samples = accounting_take_loss(&stream->accounting, further)))
            stream_pass_on(stream, &loss);
    }
    stream->has_lost = false;
}
