#include "report/page/data.h"
#include "profile/renames.h"

#include "base/text.h"
#include "profile/query/call_walk.h"
#include "profile/query/commands/brief.h"
#include "profile/query/commands/solos.h"
#include "profile/query/tables/locks.h"
#include "profile/query/tables/markers.h"
#include "report/page/locks.h"
#include "report/page/numbering.h"
#include "report/page/overview.h"
#include "report/page/slices.h"
#include "report/page/tones.h"

enum {
    MOST_SINGLE_CALLS = 100000,
    /** Of a command beside the timeline. */
    BRIEF_WIDTH = 24
};

struct data {
    yajl_gen json;
    struct query *query;
    /** CPU time, and then wall time if it was recorded. */
    VECTOR(struct series) all_series;
    struct marker_groups markers;
    struct commands commands;
    struct numbering paths;
    struct numbering names;
    struct numbering threads;
    struct numbering processes;
};

static void data_deinit(struct data *data)
{
    vector_for_each (series, &data->all_series)
        series_deinit(series);
    vector_deinit(&data->all_series);
    marker_groups_deinit(&data->markers);
    commands_deinit(&data->commands);
    numbering_deinit(&data->paths);
    numbering_deinit(&data->names);
    numbering_deinit(&data->threads);
    numbering_deinit(&data->processes);
}

static void take_series(struct data *data)
{
    struct query *query = data->query;
    struct series *series = &data->all_series.items[query->filter->wall];
    series->wall = query->filter->wall;
    (query_has_call_counts(query) ? series_add_slices : series_add_samples)(series, query);
    series_finish(series, query);
}

/** Runs the query both ways where it can, and leaves it as it was. */
static void take_all_series(struct data *data)
{
    struct query *query = data->query;
    const struct filter *asked = query->filter;
    vector_extend_to(&data->all_series, query->measure.intervals ? 2 : 1);
    take_series(data);
    if (data->all_series.count > 1) {
        struct filter other = *asked;
        other.wall = !asked->wall;
        query_run(query, &other);
        take_series(data);
        query_run(query, asked);
    }
}

static void number_threads(struct data *data)
{
    SCOPED(vector_guard) struct byte_vector used = { 0 };
    vector_extend_to(&used, data->query->profile->threads.count);
    vector_for_each (series, &data->all_series)
        vector_for_each (entry, &series->entries)
            used.items[entry->thread] = true;
    vector_for_each (wait, &data->query->profile->waits)
        used.items[wait->thread] |= query_keep_wait(data->query, wait).path != PATH_ROOT;
    vector_for_each (marker, &data->markers.markers)
        if (marker->thread != NO_THREAD)
            used.items[marker->thread] = true;
    // Single calls can last through a change of name, so they all go under the last one.
    SCOPED(renames_deinit) struct renames renames;
    renames_init(&renames, data->query->profile);
    for (thread_id thread = 0; query_has_single_calls(data->query) && thread < used.count; thread++)
        used.items[renames.items[thread].own_row] |= used.items[thread];
    for (thread_id thread = 0; thread < used.count; thread++)
        if (used.items[thread])
            number_of(&data->threads, thread);
}

static void put_used_paths(struct data *data)
{
    const struct paths *paths = &data->query->paths;
    SCOPED(vector_guard) struct u32_vector of_waits = { 0 };
    vector_for_each (wait, &data->query->profile->waits)
        vector_push(&of_waits, query_keep_wait(data->query, wait).path);
    SCOPED(free_guard) bool *used = xcalloc(paths->count, sizeof *used);
    vector_for_each (series, &data->all_series) {
        vector_for_each (entry, &series->entries)
            used[entry->path] = true;
        vector_for_each (gap, &series->gaps)
            used[gap->path] = true;
    }
    vector_for_each (path, &of_waits)
        used[*path] = true;
    put_paths(data->json, paths, used, &data->paths, &data->names);
}
/** "" where it would say nothing more. */
static const char *longer_name(const struct names *names, name_id name)
{
    const char *full = name_in_full(names, name);
    return strcmp(full, name_text(names, name)) == 0 ? "" : full;
}

void put_names(yajl_gen json, struct query *query, const struct u32_vector *ids)
{
    const struct names *names = &query->names;
    struct tones tones;
    tones_init(&tones, query);
    json_put_array(json, "tones");
    for (unsigned tone = 0; tone < TONE_COUNT; tone++) {
        yajl_gen_map_open(json);
        json_put_name(json, "label", tones.all[tone].caption);
        json_put_count(json, "hue", tones.all[tone].hue);
        json_put_count(json, "saturation", tones.all[tone].saturation);
        json_put_bool(json, "idle", tone == TONE_BLOCKED);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);

    json_put_map(json, "names");
    json_put_each(json, "text", name, ids, json_name(json, name_text(names, *name)));
    json_put_each(json, "full", name, ids, json_name(json, longer_name(names, *name)));
    json_put_each(json, "module", name, ids, json_name(json, name_module(names, *name)));
    json_put_each(json, "tone", name, ids, json_integer(json, tone_of(&tones, *name)));
    yajl_gen_map_close(json);
}

static void put_threads(struct data *data)
{
    yajl_gen json = data->json;
    const struct profile *profile = data->query->profile;
    json_put_array(json, "threads");
    vector_for_each (id, &data->threads.ids) {
        const struct profile_thread *thread = &profile->threads.items[*id];
        yajl_gen_map_open(json);
        json_put_name(json, "name", thread_name(profile, thread));
        json_put_count(json, "tid", thread->tid);
        json_put_count(json, "process",
                       number_of(&data->processes, data->commands.process_of_thread.items[*id]));
        json_put_bool(json, "isFormerName", thread->is_former_name);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_solos(struct data *data, const struct briefer *briefer)
{
    yajl_gen json = data->json;
    SCOPED(vector_guard) struct solos solos = { 0 };
    find_solos(&data->commands, data->query, &solos);
    json_put_array(json, "solos");
    vector_for_each (solo, &solos) {
        SCOPED(free_guard) char *brief = brief_command(briefer, solo->invocation, BRIEF_WIDTH);
        yajl_gen_map_open(json);
        json_put_name(json, "brief", brief);
        json_put_count(json, "from", solo->time.from);
        json_put_count(json, "to", solo->time.to);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_processes(struct data *data)
{
    yajl_gen json = data->json;
    const struct commands *commands = &data->commands;
    SCOPED(briefer_deinit) struct briefer briefer;
    briefer_init(&briefer, data->query, commands);
    put_solos(data, &briefer);
    json_put_array(json, "processes");
    vector_for_each (id, &data->processes.ids) {
        const struct lifetime *process = &commands->processes.items[*id];
        const struct invocation *last = &commands->invocations.items[process->last];
        SCOPED(free_guard) char *command = brief_command(&briefer, last, SIZE_MAX);
        SCOPED(free_guard) char *brief = brief_command(&briefer, last, BRIEF_WIDTH);
        yajl_gen_map_open(json);
        json_put_count(json, "pid", data->query->profile->threads.items[last->thread].pid);
        json_put_name(json, "command", command);
        json_put_name(json, "brief", brief);
        json_put_map(json, "life");
        json_put_count(json, "from", process->time.from);
        json_put_count(json, "to", process->time.to);
        yajl_gen_map_close(json);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void add_difference(yajl_gen json, uint64_t *previous, uint64_t value)
{
    json_integer(json, (int64_t)(value - *previous));
    *previous = value;
}

static void add_series(struct data *data, const struct series *series)
{
    yajl_gen json = data->json;
    const struct query *query = data->query;
    yajl_gen_map_open(json);
    json_put_bool(json, "wall", series->wall);
    json_put_count(json, "tick", series->tick);
    json_put_array(json, "firsts");
    json_integer(json, 0);
    vector_for_each (thread, &data->threads.ids)
        json_integer(json, vector_count_up_to(&series->entries, thread, *thread));
    yajl_gen_array_close(json);

    uint64_t time = 0;
    json_put_each(json, "time", entry, &series->entries, add_difference(json, &time, entry->time));
    json_put_each(json, "weight", entry, &series->entries, json_decimal(json, entry->weight, 0));
    json_put_each(json, "path", entry, &series->entries,
                  json_integer(json, number_of(&data->paths, entry->path)));
    json_put_each(json, "lasts", entry, &series->entries, json_integer(json, entry->lasts));

    if (query_has_call_counts(query)) {
        json_put_each(json, "calls", entry, &series->entries,
                      json_integer(json, entry->calls.calls));
        json_put_each(json, "duration", entry, &series->entries,
                      json_integer(json, entry->calls.duration));
        json_put_each(json, "longest", entry, &series->entries,
                      json_integer(json, entry->calls.longest));
    }

    json_put_array(json, "gaps");
    vector_for_each (gap, &series->gaps) {
        yajl_gen_map_open(json);
        json_put_count(json, "path", number_of(&data->paths, gap->path));
        json_put_count(json, "weight", gap->weight);
        json_put_text(json, "advice", query_gap_advice(query, query->paths.items[gap->path].name));
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void put_calls(struct data *data)
{
    yajl_gen json = data->json;
    SCOPED(vector_guard) struct call_events calls = { 0 };
    json_put_map(json, "calls");
    json_put_count(json, "count", query_longest_calls(data->query, MOST_SINGLE_CALLS, &calls));
    json_put_array(json, "firsts");
    json_integer(json, 0);
    vector_for_each (thread, &data->threads.ids)
        json_integer(json, vector_count_up_to(&calls, own_row, *thread));
    yajl_gen_array_close(json);

    uint64_t start = 0;
    json_put_each(json, "depth", exit, &calls, json_integer(json, exit->call.depth));
    json_put_each(json, "path", exit, &calls,
                  json_integer(json, number_of(&data->paths, exit->path)));
    json_put_each(json, "start", exit, &calls, add_difference(json, &start, exit->call.start));
    json_put_each(json, "length", exit, &calls,
                  json_integer(json, exit->call.end - exit->call.start));
    json_put_each(json, "waited", exit, &calls,
                  json_integer(json, exit->call.end - exit->call.start - exit->call.duration));
    json_put_each(json, "self", exit, &calls, json_integer(json, exit->call.self));
    yajl_gen_map_close(json);
}

/** One comes before those that lie inside it. */
static int compare_markers(const void *left, const void *right)
{
    const struct profile_marker *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

static void put_markers(struct data *data)
{
    yajl_gen json = data->json;
    __auto_type markers = &data->markers.markers;
    vector_sort(markers, compare_markers);
    SCOPED(numbering_deinit) struct numbering texts = { 0 };
    uint64_t start = 0;
    json_put_map(json, "markers");
    json_put_each(json, "thread", marker, markers,
                  json_integer(json, marker->thread == NO_THREAD
                                         ? -1LL
                                         : number_of(&data->threads, marker->thread)));
    json_put_each(json, "start", marker, markers, add_difference(json, &start, marker->start));
    json_put_each(json, "length", marker, markers, json_integer(json, marker_length(marker)));
    json_put_each(json, "name", marker, markers,
                  json_integer(json, number_of(&texts, marker->name)));
    json_put_each(json, "detail", marker, markers,
                  json_integer(json, number_of(&texts, marker->detail)));
    json_put_each(json, "texts", text, &texts.ids,
                  json_name(json, profile_string(data->query->profile, *text)));
    yajl_gen_map_close(json);
}

static void put_resident(yajl_gen json, const struct profile *profile)
{
    json_put_map(json, "resident");
    json_put_each(json, "time", resident, &profile->residents, json_integer(json, resident->time));
    json_put_each(json, "bytes", resident, &profile->residents,
                  json_integer(json, resident->bytes));
    yajl_gen_map_close(json);
}

void put_page_data(yajl_gen json, struct query *query, double least_share)
{
    SCOPED(data_deinit) struct data data = { .json = json, .query = query };
    take_all_series(&data);
    marker_groups_init(&data.markers, query, query->time);
    commands_init(&data.commands, query, query->time);
    number_threads(&data);

    put_overview(json, query, least_share);
    put_used_paths(&data);
    put_names(json, query, &data.names.ids);
    put_threads(&data);
    put_processes(&data);
    json_put_each(json, "allSeries", series, &data.all_series, add_series(&data, series));
    put_markers(&data);
    put_calls(&data);
    put_locks(json, query, &data.threads, &data.paths);
    put_resident(json, query->profile);
}
