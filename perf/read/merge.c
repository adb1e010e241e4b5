#include "perf/read/merge.h"

#include "base/alloc.h"

void merger_init(struct merger *merger, struct perf_events *perf, uint64_t now)
{
    *merger = (struct merger){
        .perf = perf,
        .clock_offset = procfs_clock_offset(0),
        .lanes = xcalloc(perf->channels.count, sizeof *merger->lanes),
    };
    for (size_t i = 0; i < perf->channels.count; i++)
        merger->lanes[i].latest_time = now;
}

void merger_deinit(struct merger *merger)
{
    vector_deinit(&merger->due);
    free(merger->lanes);
}

/** Decodes the channel's next record. Returns whether there is one up to `limit`. */
static bool peek(struct merger *merger, size_t channel, uint64_t limit, struct due_lane *ret)
{
    struct lane *lane = &merger->lanes[channel];
    lane->record = ring_peek(&merger->perf->channels.items[channel].ring);
    if (!lane->record.size)
        return false;
    lane->result = decode_record(&merger->perf->attrs.sampler, lane->record, &lane->decoded);
    lane->decoded.event.time += (uint64_t)merger->clock_offset;
    if (lane->result == DECODE_MALFORMED)
        lane->decoded.event.time = lane->latest_time;
    *ret = (struct due_lane){ lane->decoded.event.time, channel };
    return ret->time <= limit;
}

/** Puts `moved` at `at`, or below it. */
static void sift_down(struct merger *merger, size_t at, struct due_lane moved)
{
    struct due_lane *heap = merger->due.items;
    for (size_t child; (child = 2 * at + 1) < merger->due.count; at = child) {
        child += child + 1 < merger->due.count && heap[child + 1].time < heap[child].time;
        if (moved.time <= heap[child].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

void merger_run(struct merger *merger, uint64_t limit,
                void (*deliver)(void *context, size_t channel), void *context)
{
    struct channel *channels = merger->perf->channels.items;
    struct due_lane next;
    for (size_t i = 0; i < merger->perf->channels.count; i++) {
        ring_refresh(&channels[i].ring);
        if (peek(merger, i, limit, &next))
            vector_push(&merger->due, next);
    }
    for (size_t i = merger->due.count / 2; i--;)
        sift_down(merger, i, merger->due.items[i]);
    while (merger->due.count) {
        struct due_lane due = merger->due.items[0];
        deliver(context, due.channel);
        merger->lanes[due.channel].latest_time = due.time;
        ring_consume(&channels[due.channel].ring, merger->lanes[due.channel].record);
        if (!peek(merger, due.channel, limit, &next))
            next = merger->due.items[--merger->due.count];
        sift_down(merger, 0, next);
    }
}
