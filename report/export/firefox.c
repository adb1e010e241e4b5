// The Firefox Profiler's processed format, version 60. Its later versions upgrade that on loading.
#include "base/clock.h"
#include "base/map.h"
#include "profile/query/quality.h"
#include "report/export/firefox_tables.h"

enum {
    PROCESSED_VERSION = 60,
    GECKO_VERSION = 32,
    /** Its times are milliseconds. */
    MS_DECIMALS = 6,
};

enum marker_phase {
    PHASE_INSTANT,
    PHASE_INTERVAL,
};

#define MARKER_SCHEMA                                                                              \
    "[{\"name\":\"sps\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"    \
    "\"chartLabel\":\"{marker.data.detail}\",\"tableLabel\":\"{marker.data.detail}\","             \
    "\"fields\":[{\"key\":\"detail\",\"label\":\"Detail\",\"format\":\"string\"}]}]"

struct firefox {
    yajl_gen json;
    const struct profile *profile;
    const struct selection *selection;
    struct sites *sites;
    struct firefox_strings strings;
    /** Every sample weighs one period, so that it can count as 1. */
    bool is_even;
    /** By tid and by pid: the first thread, and the first process, that was written with it. */
    struct map tids;
    struct map pids;
};

static void put_time(yajl_gen json, const char *key, uint64_t ns)
{
    json_word(json, key);
    json_decimal(json, ns, MS_DECIMALS);
}

static void put_end(yajl_gen json, const char *key, const struct profile_thread *thread)
{
    if (thread->end)
        put_time(json, key, thread->end);
    else
        json_put_integer(json, key, JSON_NONE);
}

static void put_remarks(yajl_gen json, const struct query *query)
{
    SCOPED(remarks_deinit) struct remarks remarks;
    remarks_init(&remarks, query);
    json_put_array(json, "extra");
    yajl_gen_map_open(json);
    json_put_name(json, "label", EXPORTER_NAME);
    json_put_array(json, "entries");
    vector_for_each (remark, &remarks) {
        yajl_gen_map_open(json);
        json_put_name(json, "label", remark->topic);
        json_put_name(json, "format", "string");
        json_put_name(json, "value", remark->text);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    yajl_gen_array_close(json);
}

/** Otherwise it shows only the time from the first sample to the last, and no marker outside that.
 */
static void put_range(const struct firefox *file)
{
    struct time_range time = file->selection->query->time;
    put_time(file->json, "profilingStartTime", time.from);
    put_time(file->json, "profilingEndTime",
             MIN(time.to ?: UINT64_MAX, recording_end(file->profile)));
}

static void put_meta(const struct firefox *file)
{
    yajl_gen json = file->json;
    SCOPED(free_guard) char *target = describe_target(file->profile);
    json_put_map(json, "meta");
    json_put_integer(json, "version", GECKO_VERSION);
    json_put_integer(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_put_name(json, "product", target);
    json_put_name(json, "importedFrom", EXPORTER_NAME);
    put_time(json, "interval", file->selection->query->measure.period_ns);
    put_time(json, "startTime", file->profile->facts.start_unix_ns);
    if (file->selection->has_times)
        put_range(file);
    json_put_integer(json, "processType", 0);
    json_put_integer(json, "stackwalk", 1);
    // Otherwise it would ask a server for names.
    json_put_bool(json, "symbolicated", true);
    json_put_bool(json, "usesOnlyOneStackType", true);
    json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_put_verbatim(json, "sampleUnits",
                      "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    firefox_put_categories(json);
    json_put_verbatim(json, "markerSchema", MARKER_SCHEMA);
    put_remarks(json, file->selection->query);
    yajl_gen_map_close(json);
}

static uint64_t cpu_ns_of(const struct selected_sample *sample)
{
    return sample->state == SAMPLE_TAKEN || sample->state == SAMPLE_UNSEEN ? sample->weight : 0;
}

static void put_weights(const struct firefox *file, const struct selected_thread *thread)
{
    static const char *const types[UNIT_COUNT] = {
        [UNIT_EVENTS] = "samples", [UNIT_NANOSECONDS] = "tracing-ms", [UNIT_BYTES] = "bytes"
    };
    yajl_gen json = file->json;
    enum unit unit = file->is_even ? UNIT_EVENTS : file->selection->unit;
    int decimals = unit == UNIT_NANOSECONDS ? MS_DECIMALS : file->selection->decimals;
    json_put_name(json, "weightType", types[unit]);
    if (file->is_even)
        json_put_integer(json, "weight", JSON_NONE);
    else
        json_put_each(json, "weight", sample, &thread->samples,
                      json_decimal(json, sample->weight, decimals));
}

static void put_samples(const struct firefox *file, const struct selected_thread *thread)
{
    yajl_gen json = file->json;
    firefox_put_table(json, "samples", thread->samples.count);
    json_put_each(json, "stack", sample, &thread->samples,
                  json_integer(json, sites_intern(file->sites, sample->stack, sample->path)));
    if (file->selection->has_times)
        json_put_each(json, "time", sample, &thread->samples,
                      json_decimal(json, sample->time, MS_DECIMALS));
    else
        json_put_each(json, "time", sample, &thread->samples,
                      json_integer(json, sample - thread->samples.items));
    put_weights(file, thread);
    if (file->selection->query->measure.is_cpu_time)
        json_put_each(json, "threadCPUDelta", sample, &thread->samples,
                      json_decimal(json, cpu_ns_of(sample), 0));
    yajl_gen_map_close(json);
}

static void write_marker_end(yajl_gen json, const struct profile_marker *marker)
{
    if (marker->end > marker->start)
        json_decimal(json, marker->end, MS_DECIMALS);
    else
        yajl_gen_null(json);
}

static void write_marker_data(const struct firefox *file, const struct profile_marker *marker)
{
    yajl_gen_map_open(file->json);
    json_put_verbatim(file->json, "type", "\"sps\"");
    json_put_name(file->json, "detail", profile_string(file->profile, marker->detail));
    yajl_gen_map_close(file->json);
}

/** The first thread shows the profiler's own too. */
static void put_markers(struct firefox *file, const struct selected_thread *thread)
{
    yajl_gen json = file->json;
    const struct marker_vector *own = &file->selection->own_markers;
    SCOPED(vector_guard) struct marker_vector all = { 0 };
    if (thread == file->selection->threads.items)
        vector_append(&all, own->items, own->count);
    vector_append(&all, thread->markers.items, thread->markers.count);

    firefox_put_table(json, "markers", all.count);
    json_put_each(json, "name", marker, &all,
                  json_integer(json, firefox_string(&file->strings,
                                                    profile_string(file->profile, marker->name))));
    json_put_each(json, "phase", marker, &all,
                  json_integer(json, marker->end > marker->start ? PHASE_INTERVAL : PHASE_INSTANT));
    json_put_each(json, "startTime", marker, &all, json_decimal(json, marker->start, MS_DECIMALS));
    json_put_each(json, "endTime", marker, &all, write_marker_end(json, marker));
    json_put_each(
        json, "category", marker, &all,
        json_integer(json, marker->thread == NO_THREAD ? CATEGORY_PROFILER : CATEGORY_MARKER));
    json_put_each(json, "data", marker, &all, write_marker_data(file, marker));
    yajl_gen_map_close(json);
}

/** Ids must differ, or one track hides the other. One that is used again gets a suffix. */
static char *unique_id(const struct firefox *file, struct map *first_users, uint32_t id,
                       const struct profile_thread *user)
{
    if (!map_get(first_users, id))
        map_put(first_users, id, (void *)user);
    if (map_get(first_users, id) == user)
        return xasprintf("%u", id);
    return xasprintf("%u.%td", id, user - file->profile->threads.items);
}

static void write_thread(struct firefox *file, const struct selected_thread *selected)
{
    yajl_gen json = file->json;
    const struct profile_thread *thread = selected->thread, *process = selected->process;
    SCOPED(free_guard) char *pid = unique_id(file, &file->pids, thread->pid, process);
    SCOPED(free_guard) char *tid = unique_id(file, &file->tids, thread->tid, thread);
    yajl_gen_map_open(json);
    json_put_name(json, "name", thread_name(file->profile, thread));
    json_put_name(json, "processName", thread_name(file->profile, process));
    json_put_name(json, "processType", "default");
    json_put_bool(json, "isMainThread", thread_names_process(thread));
    json_put_name(json, "pid", pid);
    if (strchr(tid, '.'))
        json_put_name(json, "tid", tid);
    else
        json_put_integer(json, "tid", thread->tid);
    put_time(json, "processStartupTime", process->start);
    json_put_integer(json, "processShutdownTime", JSON_NONE);
    put_time(json, "registerTime", thread->start);
    put_end(json, "unregisterTime", thread);
    json_put_verbatim(json, "pausedRanges", "[]");
    json_put_bool(json, "showMarkersInTimeline", thread == process || selected->markers.count);
    put_samples(file, selected);
    put_markers(file, selected);
    yajl_gen_map_close(json);
}

static bool is_even(const struct selection *selection)
{
    const struct query *query = selection->query;
    if (query->filter->wall || !query->measure.is_cpu_time)
        return false;
    vector_for_each (thread, &selection->threads)
        vector_for_each (sample, &thread->samples)
            if (sample->weight != query->measure.period_ns)
                return false;
    return true;
}

static void write_firefox(const struct export_job *job)
{
    SCOPED(selection_deinit) struct selection selection;
    selection_init(&selection, job, CALLS_AS_STRETCHES);
    SCOPED(sites_deinit) struct sites sites;
    sites_init(&sites, job->query, SITES_AS_PATHS);
    yajl_gen json = compact_json_create(job->out);
    struct firefox file = { .json = json,
                            .profile = job->query->profile,
                            .selection = &selection,
                            .sites = &sites,
                            .is_even = is_even(&selection) };

    yajl_gen_map_open(json);
    put_meta(&file);
    json_put_each(json, "threads", thread, &selection.threads, write_thread(&file, thread));
    firefox_put_tables(json, &sites, &file.strings);
    yajl_gen_map_close(json);

    yajl_gen_free(json);
    firefox_strings_deinit(&file.strings);
    map_deinit(&file.tids);
    map_deinit(&file.pids);
}

const struct export_format firefox_format = {
    .name = "firefox",
    .suffixes = (const char *const[]){ ".json", ".firefox", NULL },
    .write = write_firefox,
};
