// Trace events, as Perfetto reads them. It ignores their sampled stacks, so samples become slices,
// as the calls of a trace do.
#include "base/clock.h"
#include "base/map.h"
#include "profile/query/call_walk.h"
#include "report/export/compact_json.h"
#include "report/export/selection.h"

enum {
    /** Its times are microseconds. */
    US_DECIMALS = 3,
    /** For the profiler's own markers: Linux gives no process this id. */
    OWN_PID = (1 << 22) + 1,
    TAIL_SIZE = 64 + 5 * DECIMAL_SIZE,
};

/** A call, or one that stays on the stack through a run of samples. */
struct slice {
    uint64_t start;
    uint64_t end;
    uint64_t weight;
    path_id path;
    thread_id thread;
};

/** The start of a slice's event, up to its name. */
struct head {
    char *text;
    size_t length;
};

/** The rest of it. Most slices share it with their caller. */
struct tail {
    struct slice slice;
    char text[TAIL_SIZE];
    /** Up to the times; 0 before the first slice. */
    size_t ids_length;
    size_t length;
};

struct writer {
    yajl_gen json;
    struct query *query;
    const struct selection *selection;
    /** By name; zeroed until it is needed. */
    VECTOR(struct head) heads;
    struct tail tail;
    struct json_batch batch;
    uint64_t span_count;

    /** Those that are yet to be written. */
    VECTOR(struct slice) slices;
    /** By path: whether it is among them, for samples. */
    struct byte_vector is_open;
    struct u32_vector entered;
    /** Where the thread's slices have got to, and their weight so far. */
    uint64_t now;
    uint64_t weight;
};

/** A track has one name, so each former name of a thread gets a track, with an id that none has. */
static uint32_t track_of(const struct profile *profile, const struct profile_thread *thread)
{
    return thread->is_former_name ? OWN_PID + 1 + (uint32_t)(thread - profile->threads.items)
                                  : thread->tid;
}

static void begin_event(const struct writer *writer, const char *phase, const char *name,
                        const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    yajl_gen_map_open(json);
    json_put_name(json, "ph", phase);
    json_put_name(json, "name", name);
    json_put_integer(json, "pid", thread->pid);
    json_put_integer(json, "tid", track_of(writer->query->profile, thread));
}

static void end_event(yajl_gen json, const char *key, const char *argument)
{
    json_put_map(json, "args");
    if (*argument)
        json_put_name(json, key, argument);
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);
}

static void write_names(const struct writer *writer, const struct profile_thread *thread,
                        const char *process_name, const char *name)
{
    begin_event(writer, "M", "process_name", thread);
    end_event(writer->json, "name", process_name);
    begin_event(writer, "M", "thread_name", thread);
    end_event(writer->json, "name", name);
}

/** A span need not nest with the slices or with other spans, so it is an async event. */
static void write_marker(struct writer *writer, const struct profile_marker *marker,
                         const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    const struct profile *profile = writer->query->profile;
    bool is_span = marker->end > marker->start;
    writer->span_count += is_span;
    for (int is_end = 0; is_end <= is_span; is_end++) {
        begin_event(writer,
                    is_end    ? "e"
                    : is_span ? "b"
                              : "i",
                    profile_string(profile, marker->name), thread);
        json_put_name(json, "cat", "marker");
        json_word(json, "ts");
        json_decimal(json, is_end ? marker->end : marker->start, US_DECIMALS);
        if (is_span)
            json_put_count(json, "id", writer->span_count);
        else
            json_put_name(json, "s", "t");
        end_event(json, "detail", is_end ? "" : profile_string(profile, marker->detail));
    }
}

static void set_tail(struct writer *writer, const struct slice *slice)
{
    const struct query *query = writer->query;
    struct tail *tail = &writer->tail;
    char *at = tail->text;
    if (!tail->ids_length || tail->slice.thread != slice->thread) {
        const struct profile_thread *thread = &query->profile->threads.items[slice->thread];
        at = write_decimal(stpcpy(at, ",\"pid\":"), thread->pid, 0);
        at = write_decimal(stpcpy(at, ",\"tid\":"), track_of(query->profile, thread), 0);
        tail->ids_length = (size_t)(stpcpy(at, ",\"ts\":") - tail->text);
    }
    at = write_decimal(tail->text + tail->ids_length, slice->start, US_DECIMALS);
    at = write_decimal(stpcpy(at, ",\"dur\":"), slice->end - slice->start, US_DECIMALS);
    if (query->measure.unit != UNIT_NANOSECONDS) {
        at = stpcpy(at, ",\"args\":{\"count\":");
        at = stpcpy(write_decimal(at, slice->weight, writer->selection->decimals), "}");
    }
    tail->length = (size_t)(stpcpy(at, "}") - tail->text);
    tail->slice = *slice;
}

static void set_head(struct head *head, const char *name)
{
    SCOPED(free_guard) char *quoted = json_quote(name);
    head->text = xasprintf("\n{\"ph\":\"X\",\"name\":%s", quoted);
    head->length = strlen(head->text);
}

/** There can be many millions, so each is put together from two ready pieces. */
static inline void write_slice(struct writer *writer, const struct slice *slice)
{
    name_id name = writer->query->paths.items[slice->path].name;
    struct head *head = &writer->heads.items[name];
    if (UNLIKELY(!head->text))
        set_head(head, name_text(&writer->query->names, name));
    const struct tail *tail = &writer->tail;
    if (slice->start != tail->slice.start || slice->end != tail->slice.end ||
        slice->weight != tail->slice.weight || slice->thread != tail->slice.thread || !tail->length)
        set_tail(writer, slice);
    char *at = json_batch_begin(&writer->batch, head->length + tail->length);
    json_batch_end(&writer->batch,
                   mempcpy(mempcpy(at, head->text, head->length), tail->text, tail->length));
}

/**
 * Ends and starts slices until the open ones are those of `path`. Readers sort slices by time, but
 * take equal ones in the file's order, so the outermost goes first.
 */
static void move_to(struct writer *writer, thread_id thread, path_id path)
{
    const struct path *paths = writer->query->paths.items;
    uint8_t *is_open = writer->is_open.items;
    path_id *entered = writer->entered.items;
    size_t entered_count = 0, kept = writer->slices.count;
    for (; path && !is_open[path]; path = paths[path].parent)
        entered[entered_count++] = path;
    while (kept && writer->slices.items[kept - 1].path != path)
        is_open[writer->slices.items[--kept].path] = false;

    for (size_t i = kept; i < writer->slices.count; i++) {
        struct slice slice = writer->slices.items[i];
        slice.end = writer->now;
        slice.weight = writer->weight - slice.weight;
        write_slice(writer, &slice);
    }
    writer->slices.count = kept;
    vector_reserve(&writer->slices, entered_count);
    struct slice slice = { .start = writer->now, .weight = writer->weight, .thread = thread };
    for (struct slice *next = writer->slices.items + kept; entered_count; next++, kept++) {
        *next = slice;
        next->path = entered[--entered_count];
        is_open[next->path] = true;
    }
    writer->slices.count = kept;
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
static void write_samples(struct writer *writer, const struct selected_thread *thread)
{
    const struct profile *profile = writer->query->profile;
    thread_id id = (thread_id)(thread->thread - profile->threads.items);
    uint64_t slack = writer->query->measure.period_ns / 2;
    vector_for_each (sample, &thread->samples) {
        if (sample->time > writer->now + (writer->slices.count ? slack : 0)) {
            move_to(writer, id, PATH_ROOT);
            writer->now = sample->time;
        }
        move_to(writer, id, sample->path);
        writer->now += length_of(&writer->query->measure, thread, sample);
        writer->weight += sample->weight;
    }
    move_to(writer, id, PATH_ROOT);
    json_batch_flush(&writer->batch);
}

/**
 * Writes what lies of a call in `times`, within `part`, on the track of `row`. No two calls start
 * or end together, so their order doesn't matter; but those that fill one of the times are cut
 * alike, and wait for their callers.
 */
static void write_part(struct writer *writer, const struct call_event *exit, thread_id row,
                       const struct time_ranges *times, struct time_range part)
{
    uint64_t start = MAX(exit->call.start, part.from), end = MIN(exit->call.end, part.to);
    for (size_t i = vector_count_up_to(times, to, start);
         start < end && i < times->count && times->items[i].from < end; i++) {
        struct time_range time = { MAX(times->items[i].from, part.from),
                                   MIN(times->items[i].to, part.to) };
        struct slice slice = { MAX(start, time.from), MIN(end, time.to), .path = exit->path,
                               .thread = row };
        if (slice.start == time.from && slice.end == time.to)
            vector_push(&writer->slices, slice);
        else
            write_slice(writer, &slice);
    }
}

/** A part for each name that the thread had during the call. */
static void write_call(struct writer *writer, const struct call_event *exit,
                       const struct call_walk *walk)
{
    const struct tenures *tenures = walk->readers.items[exit->own_row].tenures;
    const struct tenure *last = tenure_at(tenures, exit->call.end);
    for (const struct tenure *at = tenure_at(tenures, exit->call.start); at <= last; at++)
        if (at->row != NO_THREAD)
            write_part(writer, exit, at->row, &walk->times.items[at->row],
                       (struct time_range){ at > tenures->items ? at[-1].until : 0, at->until });
}

static void write_calls(struct writer *writer, const struct export_job *job)
{
    struct query *query = job->query;
    SCOPED(call_walk_deinit) struct call_walk walk;
    call_walk_init(&walk, query, NO_THREAD);
    for (struct call_event event; call_walk_next(&walk, &event) && !ferror(job->out);)
        if (event.is_exit &&
            share_of(query_weights(query, event.path).total, query->weight) >= job->least_share)
            write_call(writer, &event, &walk);
    while (writer->slices.count)
        write_slice(writer, &writer->slices.items[--writer->slices.count]);
    json_batch_flush(&writer->batch);
}

static void write_threads(struct writer *writer)
{
    const struct selection *selection = writer->selection;
    const struct profile *profile = writer->query->profile;
    // A tid that lives on through an exec stays on one track, where slices must not overlap.
    SCOPED(map_deinit) struct map end_of_tid = { 0 };
    SCOPED(free_guard) uint64_t *ends = xcalloc(selection->threads.count, sizeof *ends);
    vector_for_each (selected, &selection->threads) {
        const struct profile_thread *thread = selected->thread;
        write_names(writer, thread, thread_name(profile, selected->process),
                    thread_name(profile, thread));
        vector_for_each (marker, &selected->markers)
            write_marker(writer, marker, thread);
        if (query_has_call_counts(writer->query))
            continue;
        uint32_t track = track_of(profile, thread);
        uint64_t *end = map_get(&end_of_tid, track) ?: &ends[selected - selection->threads.items];
        map_put(&end_of_tid, track, end);
        writer->now = *end;
        write_samples(writer, selected);
        *end = writer->now;
    }
}

static void write_resident(const struct writer *writer, const struct profile_thread *profiler)
{
    yajl_gen json = writer->json;
    vector_for_each (resident, &writer->query->profile->residents) {
        if (!time_range_contains(writer->query->time, resident->time))
            continue;
        begin_event(writer, "C", "resident memory", profiler);
        json_word(json, "ts");
        json_decimal(json, resident->time, US_DECIMALS);
        json_put_map(json, "args");
        json_put_count(json, "bytes", resident->bytes);
        yajl_gen_map_close(json);
        yajl_gen_map_close(json);
    }
}

static void put_remarks(yajl_gen json, const struct query *query)
{
    SCOPED(remarks_deinit) struct remarks remarks;
    remarks_init(&remarks, query);
    json_put_map(json, "otherData");
    json_put_name(json, "exporter", EXPORTER_NAME);
    json_put_array(json, "remarks");
    vector_for_each (remark, &remarks) {
        SCOPED(free_guard) char *line = xasprintf("%s: %s", remark->topic, remark->text);
        json_name(json, line);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void write_trace(const struct export_job *job)
{
    static const struct profile_thread profiler = { .pid = OWN_PID, .tid = OWN_PID };
    SCOPED(selection_deinit) struct selection selection;
    selection_init(&selection, job, CALLS_AS_SUMS);
    yajl_gen json = compact_json_create(job->out);
    struct writer writer = {
        .json = json,
        .query = job->query,
        .selection = &selection,
        .batch.json = json,
    };
    vector_extend_to(&writer.heads, job->query->names.all.count);
    vector_extend_to(&writer.is_open, job->query->paths.count);
    vector_reserve(&writer.entered, job->query->paths.count);

    yajl_gen_map_open(json);
    json_put_array(json, "traceEvents");
    write_threads(&writer);
    if (query_has_single_calls(job->query))
        write_calls(&writer, job);
    if (selection.own_markers.count)
        write_names(&writer, &profiler, EXPORTER_NAME, EXPORTER_NAME);
    vector_for_each (marker, &selection.own_markers)
        write_marker(&writer, marker, &profiler);
    write_resident(&writer, &profiler);
    yajl_gen_array_close(json);
    put_remarks(json, job->query);
    yajl_gen_map_close(json);

    yajl_gen_free(json);
    vector_for_each (head, &writer.heads)
        free(head->text);
    vector_deinit(&writer.heads);
    vector_deinit(&writer.batch.text);
    vector_deinit(&writer.slices);
    vector_deinit(&writer.is_open);
    vector_deinit(&writer.entered);
}

const struct export_format trace_json_format = {
    .name = "trace-json",
    .suffixes =
        (const char *const[]){ ".trace.json", ".perfetto.json", ".chrome.json", ".trace", NULL },
    .has_times_and_calls = true,
    .write = write_trace,
};
