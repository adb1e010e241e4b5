#include "report/export/trace_slices.h"

#include "base/clock.h"
#include "profile/query/call_walk.h"

struct slice {
    struct extent extent;
    path_id path;
};

/** Calls that one sample put on the stack, and that are still there. */
struct opening {
    /** Of the outermost. */
    uint32_t depth;
    uint64_t start;
    /** The thread's, before that sample. */
    uint64_t weight;
};

struct slice_writer {
    const struct selection *selection;
    struct slice_printer *printer;
    /** For a trace: those that wait for their callers. */
    VECTOR(struct slice) waiting;

    // For samples.
    /** By path. Each step up one waits for the last, so the parents lie close together. */
    path_id *parents;
    uint32_t *depths;
    /** By depth, up to `depth`: the paths whose slices are open. */
    path_id *open;
    uint32_t depth;
    /** Likewise, those that the next sample adds. */
    path_id *entered;
    VECTOR(struct opening) openings;
    /** Where the thread's slices have got to, and their weight so far. */
    uint64_t now;
    uint64_t weight;
};

struct slice_writer *slice_writer_create(yajl_gen json, const struct selection *selection)
{
    const struct query *query = selection->query;
    struct slice_writer *writer = xcalloc(1, sizeof *writer);
    writer->selection = selection;
    writer->printer = slice_printer_create(json, selection);
    writer->parents = xcalloc(query->paths.count, sizeof *writer->parents);
    writer->depths = xcalloc(query->paths.count, sizeof *writer->depths);
    uint32_t deepest = 0;
    for (path_id path = 1; path < query->paths.count; path++) {
        writer->parents[path] = query->paths.items[path].parent;
        writer->depths[path] = writer->depths[writer->parents[path]] + 1;
        deepest = MAX(deepest, writer->depths[path]);
    }
    writer->open = xcalloc(deepest + 1, sizeof *writer->open);
    writer->entered = xcalloc(deepest + 1, sizeof *writer->entered);
    return writer;
}

void slice_writer_destroy(struct slice_writer *writer)
{
    slice_printer_destroy(writer->printer);
    free(writer->parents);
    free(writer->depths);
    vector_deinit(&writer->waiting);
    free(writer->open);
    free(writer->entered);
    vector_deinit(&writer->openings);
    free(writer);
}

static void write_slice(struct slice_writer *writer, const struct slice *slice)
{
    print_slices(writer->printer, &slice->extent, &slice->path, 1);
}

/**
 * Ends the slices that are deeper than `kept`. Readers sort slices by time, but take equal ones in
 * the file's order, so the outermost goes first.
 */
static void close_below(struct slice_writer *writer, thread_id thread, uint32_t kept)
{
    if (kept == writer->depth)
        return;
    const struct opening *last = &vector_last(&writer->openings), *first = last;
    while (first->depth > kept + 1)
        first--;
    for (const struct opening *opening = first; opening <= last; opening++) {
        uint32_t from = MAX(opening->depth, kept + 1);
        uint32_t to = opening == last ? writer->depth + 1 : opening[1].depth;
        struct extent extent = { opening->start, writer->now, writer->weight - opening->weight,
                                 thread };
        queue_slices(writer->printer, &extent, writer->open + from, to - from);
    }
    writer->openings.count = (size_t)(first - writer->openings.items) + (first->depth <= kept);
    writer->depth = kept;
}

/** Ends and starts slices until the open ones are those of `path`. */
static void move_to(struct slice_writer *writer, thread_id thread, path_id path)
{
    const path_id *parents = writer->parents;
    path_id *open = writer->open, *entered = writer->entered;
    uint32_t depth = writer->depths[path], kept = depth, open_depth = writer->depth;
    for (; kept > open_depth || open[kept] != path; path = parents[path])
        entered[kept--] = path;
    close_below(writer, thread, kept);
    if (kept == depth)
        return;
    memcpy(open + kept + 1, entered + kept + 1, (depth - kept) * sizeof *open);
    vector_push(&writer->openings, { kept + 1, writer->now, writer->weight });
    writer->depth = depth;
}

static uint64_t length_of(const struct measure *measure, const struct selected_thread *thread,
                          const struct selected_sample *sample)
{
    if (measure->unit == UNIT_NANOSECONDS)
        return sample->weight;
    // Counts with no times are laid end to end, a microsecond each.
    if (measure->weight_per_count)
        return MAX((uint64_t)((__uint128_t)sample->weight * NS_PER_US / measure->weight_per_count),
                   1);
    uint64_t period = measure->period_ns;
    bool is_last = sample == &vector_last(&thread->samples);
    return is_last ? period : MAX(MIN(sample[1].time - sample->time, period), 1);
}

/** Samples that are about a period apart are made to touch, so that the lengths stay exact. */
uint64_t write_sampled_slices(struct slice_writer *writer, const struct selected_thread *thread,
                              uint64_t start)
{
    const struct query *query = writer->selection->query;
    thread_id id = (thread_id)(thread->thread - query->profile->threads.items);
    uint64_t slack = query->measure.period_ns / 2;
    writer->now = start;
    vector_for_each (sample, &thread->samples) {
        if (sample->time > writer->now + (writer->depth ? slack : 0)) {
            move_to(writer, id, PATH_ROOT);
            writer->now = sample->time;
        }
        move_to(writer, id, sample->path);
        writer->now += length_of(&query->measure, thread, sample);
        writer->weight += sample->weight;
    }
    move_to(writer, id, PATH_ROOT);
    slice_printer_flush(writer->printer);
    return writer->now;
}

/**
 * Writes what lies of a call in `times`, within `part`, on the track of `row`. No two calls start
 * or end together, so their order doesn't matter; but those that fill one of the times are cut
 * alike, and wait for their callers.
 */
static void write_part(struct slice_writer *writer, const struct call_event *exit, thread_id row,
                       const struct time_ranges *times, struct time_range part)
{
    uint64_t start = MAX(exit->call.start, part.from), end = MIN(exit->call.end, part.to);
    for (size_t i = vector_count_up_to(times, to, start);
         start < end && i < times->count && times->items[i].from < end; i++) {
        struct time_range time = { MAX(times->items[i].from, part.from),
                                   MIN(times->items[i].to, part.to) };
        struct slice slice = { { MAX(start, time.from), MIN(end, time.to), .thread = row },
                               exit->path };
        if (slice.extent.start == time.from && slice.extent.end == time.to)
            vector_push(&writer->waiting, slice);
        else
            write_slice(writer, &slice);
    }
}

/** A part for each name that the thread had during the call. */
static void write_call(struct slice_writer *writer, const struct call_event *exit,
                       const struct call_walk *walk)
{
    const struct tenures *tenures = walk->readers.items[exit->own_row].tenures;
    const struct tenure *last = tenure_at(tenures, exit->call.end);
    for (const struct tenure *at = tenure_at(tenures, exit->call.start); at <= last; at++)
        if (at->row != NO_THREAD)
            write_part(writer, exit, at->row, &walk->times.items[at->row],
                       (struct time_range){ at > tenures->items ? at[-1].until : 0, at->until });
}

void write_called_slices(struct slice_writer *writer, const struct export_job *job)
{
    struct query *query = job->query;
    SCOPED(call_walk_deinit) struct call_walk walk;
    call_walk_init(&walk, query, NO_THREAD);
    for (struct call_event event; call_walk_next(&walk, &event) && !ferror(job->out);)
        if (event.is_exit &&
            share_of(query_weights(query, event.path).total, query->weight) >= job->least_share)
            write_call(writer, &event, &walk);
    while (writer->waiting.count)
        write_slice(writer, &writer->waiting.items[--writer->waiting.count]);
    slice_printer_flush(writer->printer);
}
