#include "report/export/trace_slices.h"

#include "base/clock.h"
#include "profile/query/call_walk.h"

enum {
    /** So much of a piece is copied whatever its length, which takes no call and no branch. */
    HEAD_BLOCK = 96,
    TAIL_BLOCK = 64,
    TAIL_SIZE = 64 + 5 * DECIMAL_SIZE,
};

/** All of a slice but its name. */
struct extent {
    uint64_t start;
    uint64_t end;
    uint64_t weight;
    thread_id thread;
};

struct slice {
    struct extent extent;
    path_id path;
};

/** The start of a slice's event, up to its name: a part of `head_texts`. */
struct head {
    uint32_t first;
    uint32_t length;
};

/** The rest of it. Most slices share it with their caller. */
struct tail {
    char text[TAIL_SIZE];
    thread_id thread;
    /** Up to the times; 0 before the first slice. */
    size_t ids_length;
    size_t length;
};

/** What a slice needs of its path, in one place. */
struct call {
    path_id parent;
    uint32_t depth;
    struct head head;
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
    struct json_batch batch;
    VECTOR(char) head_texts;
    uint32_t longest_head;
    struct tail tail;
    /** By path. */
    struct call *calls;
    /** For a trace: those that wait for their callers. */
    VECTOR(struct slice) waiting;

    // For samples.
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

static struct head add_head(struct slice_writer *writer, const char *name)
{
    SCOPED(free_guard) char *quoted = json_quote(name);
    SCOPED(free_guard) char *text = xasprintf(",\n{\"ph\":\"X\",\"name\":%s", quoted);
    struct head head = { (uint32_t)writer->head_texts.count, (uint32_t)strlen(text) };
    vector_append(&writer->head_texts, text, head.length);
    writer->longest_head = MAX(writer->longest_head, head.length);
    return head;
}

struct slice_writer *slice_writer_create(yajl_gen json, const struct selection *selection)
{
    const struct query *query = selection->query;
    struct slice_writer *writer = xcalloc(1, sizeof *writer);
    writer->selection = selection;
    writer->batch.json = json;
    struct call *calls = writer->calls = xcalloc(query->paths.count, sizeof *calls);
    SCOPED(free_guard) struct head *heads = xcalloc(query->names.all.count, sizeof *heads);
    uint32_t deepest = 0;
    for (path_id id = 1; id < query->paths.count; id++) {
        struct path path = query->paths.items[id];
        if (!heads[path.name].length)
            heads[path.name] = add_head(writer, name_text(&query->names, path.name));
        calls[id] = (struct call){ path.parent, calls[path.parent].depth + 1, heads[path.name] };
        deepest = MAX(deepest, calls[id].depth);
    }
    vector_extend_to(&writer->head_texts, writer->head_texts.count + HEAD_BLOCK);
    writer->open = xcalloc(deepest + 1, sizeof *writer->open);
    writer->entered = xcalloc(deepest + 1, sizeof *writer->entered);
    return writer;
}

void slice_writer_destroy(struct slice_writer *writer)
{
    vector_deinit(&writer->batch.text);
    vector_deinit(&writer->head_texts);
    free(writer->calls);
    vector_deinit(&writer->waiting);
    free(writer->open);
    free(writer->entered);
    vector_deinit(&writer->openings);
    free(writer);
}

static void set_tail(struct slice_writer *writer, const struct extent *extent)
{
    const struct query *query = writer->selection->query;
    struct tail *tail = &writer->tail;
    char *at = tail->text;
    if (!tail->ids_length || tail->thread != extent->thread) {
        const struct profile_thread *thread = &query->profile->threads.items[extent->thread];
        at = write_decimal(stpcpy(at, ",\"pid\":"), thread->pid, 0);
        at = write_decimal(stpcpy(at, ",\"tid\":"), track_of(query->profile, thread), 0);
        tail->ids_length = (size_t)(stpcpy(at, ",\"ts\":") - tail->text);
    }
    at = write_decimal(tail->text + tail->ids_length, extent->start, US_DECIMALS);
    at = write_decimal(stpcpy(at, ",\"dur\":"), extent->end - extent->start, US_DECIMALS);
    if (query->measure.unit != UNIT_NANOSECONDS) {
        at = stpcpy(at, ",\"args\":{\"count\":");
        at = stpcpy(write_decimal(at, extent->weight, writer->selection->decimals), "}");
    }
    tail->length = (size_t)(stpcpy(at, "}") - tail->text);
    tail->thread = extent->thread;
}

ALWAYS_INLINE char *copy_piece(char *to, const char *from, size_t length, size_t block)
{
    memcpy(to, from, block);
    if (UNLIKELY(length > block))
        memcpy(to + block, from + block, length - block);
    return to + length;
}

/** A slice for each of the paths. */
static void write_slices(struct slice_writer *writer, const struct extent *extent,
                         const path_id *paths, size_t count)
{
    set_tail(writer, extent);
    const struct call *calls = writer->calls;
    const char *head_texts = writer->head_texts.items;
    size_t tail_length = writer->tail.length;
    size_t room = MAX(writer->longest_head, HEAD_BLOCK) + TAIL_SIZE;
    for (const path_id *end = paths + count; paths < end;) {
        // A head has its own comma.
        char *at = json_batch_begin(&writer->batch, room + JSON_BATCH_SIZE / 8) - 1;
        for (const char *full = at + JSON_BATCH_SIZE / 8; paths < end && at < full; paths++) {
            struct head head = calls[*paths].head;
            at = copy_piece(at, head_texts + head.first, head.length, HEAD_BLOCK);
            at = copy_piece(at, writer->tail.text, tail_length, TAIL_BLOCK);
        }
        json_batch_end(&writer->batch, at);
    }
}

static void write_slice(struct slice_writer *writer, const struct slice *slice)
{
    write_slices(writer, &slice->extent, &slice->path, 1);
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
        write_slices(writer, &extent, writer->open + from, to - from);
    }
    writer->openings.count = (size_t)(first - writer->openings.items) + (first->depth <= kept);
    writer->depth = kept;
}

/** Ends and starts slices until the open ones are those of `path`. */
static void move_to(struct slice_writer *writer, thread_id thread, path_id path)
{
    const struct call *calls = writer->calls;
    path_id *open = writer->open, *entered = writer->entered;
    uint32_t depth = calls[path].depth, kept = depth, open_depth = writer->depth;
    for (; kept > open_depth || open[kept] != path; path = calls[path].parent)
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
    json_batch_flush(&writer->batch);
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
    json_batch_flush(&writer->batch);
}
