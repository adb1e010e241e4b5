// Trace events, as Perfetto reads them. It ignores their sampled stacks, so samples become slices,
// as the calls of a trace do.
#include "base/map.h"
#include "report/export/trace_slices.h"

struct writer {
    yajl_gen json;
    const struct query *query;
    const struct selection *selection;
    struct slice_writer *slices;
    uint64_t span_count;
};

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
        *end = write_sampled_slices(writer->slices, selected, *end);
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
        .slices = slice_writer_create(json, &selection),
    };

    yajl_gen_map_open(json);
    json_put_array(json, "traceEvents");
    write_threads(&writer);
    if (query_has_single_calls(job->query))
        write_called_slices(writer.slices, job);
    if (selection.own_markers.count)
        write_names(&writer, &profiler, EXPORTER_NAME, EXPORTER_NAME);
    vector_for_each (marker, &selection.own_markers)
        write_marker(&writer, marker, &profiler);
    write_resident(&writer, &profiler);
    yajl_gen_array_close(json);
    put_remarks(json, job->query);
    yajl_gen_map_close(json);

    yajl_gen_free(json);
    slice_writer_destroy(writer.slices);
}

const struct export_format trace_json_format = {
    .name = "trace-json",
    .suffixes =
        (const char *const[]){ ".trace.json", ".perfetto.json", ".chrome.json", ".trace", NULL },
    .has_times_and_calls = true,
    .write = write_trace,
};
