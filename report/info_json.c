#include "profile/counters.h"
#include "profile/heap.h"
#include "profile/query/gaps.h"
#include "profile/query/quality.h"
#include "profile/query/tables/markers.h"
#include "profile/runs.h"
#include "report/info.h"
#include "report/json.h"

/** A machine may have no hardware counters. */
static bool is_absent(const struct profile_facts *facts, const struct profile_counter *counter)
{
    return !counter_value(facts, counter) &&
           (!strcmp(counter->key, "cycles") || !strcmp(counter->key, "instructions"));
}

static void put_counters(yajl_gen json, const struct profile_facts *facts, enum counter_group group)
{
    for_each_counter (counter)
        if (counter->group == group && counter->key && !is_absent(facts, counter))
            (strstr(counter->key, "_seconds") ? json_put_seconds : json_put_count)(
                json, counter->key, counter_value(facts, counter));
}

static void put_command(yajl_gen json, const struct profile *profile)
{
    json_text(json, "command");
    yajl_gen_array_open(json);
    vector_for_each (word, &profile->command)
        json_text(json, profile_string(profile, word->text));
    yajl_gen_array_close(json);
}

void json_put_endings(yajl_gen json, const struct profile *profile)
{
    json_text(json, "endings");
    yajl_gen_array_open(json);
    vector_for_each (process, &profile->processes) {
        if (process->fate == FATE_UNKNOWN)
            continue;
        yajl_gen_map_open(json);
        json_put_count(json, "pid", process->pid);
        if (process->fate == FATE_KILLED)
            json_put_text(json, "signal", signal_name(process->status).text);
        else
            json_put_count(json, "status", process->status);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_stacks(yajl_gen json, const struct sample_counts *counts)
{
    json_text(json, "stacks");
    yajl_gen_map_open(json);
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        json_put_count(json, stack_kind_names[kind], counts->by_kind[kind]);
    yajl_gen_map_close(json);
}

static void put_profiler(yajl_gen json, const struct profile_facts *facts)
{
    json_text(json, "profiler");
    yajl_gen_map_open(json);
    put_counters(json, facts, COUNTERS_OF_PROFILER);
    json_put_seconds(json, "ready_seconds", facts->ready_ns);
    yajl_gen_map_close(json);
}

static void put_totals(yajl_gen json, const struct profile_facts *facts)
{
    json_text(json, "totals");
    yajl_gen_map_open(json);
    put_counters(json, facts, COUNTERS_OF_TARGET);
    yajl_gen_map_close(json);
}

static void put_events(yajl_gen json, const struct profile *profile,
                       const struct sample_counts *counts)
{
    json_text(json, "events");
    yajl_gen_array_open(json);
    for (measure_id id = 0; id < profile->measures.count; id++) {
        struct measure measure = measure_of(profile, id);
        if (measure.kind != MEASURE_INSTANTS)
            continue;
        yajl_gen_map_open(json);
        json_put_text(json, "name", measure.name);
        json_put_text(json, "unit", measure.unit_name);
        json_put_count(json, "total", counts->by_measure[id]);
        json_put_count(json, "lost_samples", profile->facts.lost_samples[id]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_plan(yajl_gen json, const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    json_text(json, "plan");
    yajl_gen_map_open(json);
    json_put_text(json, "kind", profile_string(profile, facts->plan_name));
    json_put_count(json, "cpus", facts->plan.cpus);
    json_put_count(json, "events", facts->plan.events);
    json_put_count(json, "descriptor_tables", facts->plan.descriptor_tables);
    json_put_count(json, "ring_bytes", facts->plan.ring_bytes);
    json_put_count(json, "locked_bytes", facts->plan.locked_bytes);
    put_counters(json, facts, COUNTERS_OF_PLAN);
    yajl_gen_map_close(json);
}

static void put_trace(yajl_gen json, const struct profile_facts *facts,
                      const struct sample_counts *counts)
{
    json_text(json, "trace");
    yajl_gen_map_open(json);
    json_put_count(json, "calls", counts->samples);
    json_put_seconds(json, "traced_seconds", counts->weight);
    put_counters(json, facts, COUNTERS_OF_CALLS);
    yajl_gen_map_close(json);
}

static void put_notes(yajl_gen json, const struct profile *profile,
                      const struct sample_counts *counts)
{
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, profile, counts);
    json_text(json, "notes");
    yajl_gen_array_open(json);
    vector_for_each (warning, &warnings) {
        yajl_gen_map_open(json);
        json_put_text(json, "cause", warning->cause);
        json_put_text(json, "advice", warning->advice);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_memory(yajl_gen json, const struct profile *profile)
{
    json_put_count(json, "most_resident_bytes", profile_most_resident(profile));
    const struct profile_measure *heap = profile_find_measure(profile, MEASURE_HEAP);
    if (!heap)
        return;
    json_text(json, "heap");
    yajl_gen_map_open(json);
    json_put_count(json, "interval", heap->period);
    json_put_count(json, "samples", heap_count_samples(profile));
    json_put_count(json, "lost_samples",
                   profile->facts.lost_samples[heap - profile->measures.items]);
    yajl_gen_map_close(json);
}

void report_info_json(FILE *out, const struct profile *profile, unsigned format_version)
{
    const struct profile_facts *facts = &profile->facts;
    SCOPED(sample_counts_deinit) struct sample_counts counts = count_samples(profile, MAIN_MEASURE);
    struct measure measure = measure_of(profile, MAIN_MEASURE);

    yajl_gen json = json_create(out);
    yajl_gen_map_open(json);
    json_put_count(json, "format_version", format_version);
    json_put_bool(json, "finished", facts->finished);
    put_command(json, profile);
    json_put_text(json, "host", profile_string(profile, facts->host));
    json_put_seconds(json, "start_unix_seconds", facts->start_unix_ns);
    json_put_count(json, "runs", profile_run_count(profile));
    json_put_endings(json, profile);
    json_put_text(json, "source", profile_string(profile, facts->source));
    json_put_text(json, "event", measure.name);
    json_put_count(json, "hz", measure.hz);
    json_put_count(json, "stack_bytes", facts->stack_bytes);
    json_put_text(json, "stack_content", stack_content_name(facts->stack_content));
    json_put_bool(json, "kernel_sampled", facts->kernel_sampled);
    json_put_seconds(json, "wall_seconds", facts->wall_ns);
    json_put_seconds(json, "cpu_seconds", facts->cpu_ns);
    json_put_seconds(json, "unsampled_cpu_seconds", unsampled_cpu_ns(profile, &counts));
    json_put_bool(json, "whole_machine", facts->whole_machine);
    if (facts->whole_machine && measure.is_cpu_time)
        json_put_seconds(json, "idle_seconds", counts.idle_weight);
    put_counters(json, facts, COUNTERS_OF_TIME);
    json_put_count(json, "samples", counts.samples);
    put_counters(json, facts, COUNTERS_OF_SAMPLES);
    json_put_count(json, "skipped_samples", skipped_samples(profile, &measure, counts.samples));
    put_counters(json, facts, COUNTERS_OF_RECORDS);
    json_put_count(json, "markers", count_program_markers(profile));
    put_counters(json, facts, COUNTERS_OF_MARKERS);
    json_put_count(json, "processes", count_processes(profile));
    json_put_count(json, "threads", count_threads(profile));
    put_stacks(json, &counts);
    if (measure.kind == MEASURE_CALLS)
        put_trace(json, facts, &counts);
    if (facts->plan_name)
        put_plan(json, profile);
    put_events(json, profile, &counts);
    if (facts->usage.peak_rss_bytes)
        put_totals(json, facts);
    put_memory(json, profile);
    put_profiler(json, facts);
    put_notes(json, profile, &counts);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}
