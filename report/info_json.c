#include "profile/query/gaps.h"
#include "profile/query/quality.h"
#include "profile/query/tables/markers.h"
#include "report/info.h"
#include "report/json.h"

static void put_command(yajl_gen json, const struct profile *profile)
{
    json_text(json, "command");
    yajl_gen_array_open(json);
    vector_for_each (word, &profile->command)
        json_text(json, profile_string(profile, word->text));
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
    json_put_seconds(json, "cpu_seconds", facts->own_cpu_ns);
    json_put_count(json, "peak_rss_bytes", facts->own_peak_rss_bytes);
    json_put_count(json, "cfi_bytes", facts->own_cfi_bytes);
    json_put_seconds(json, "ready_seconds", facts->ready_ns);
    yajl_gen_map_close(json);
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
    json_put_count(json, "late_threads", facts->plan.late_threads);
    json_put_seconds(json, "unwatched_cpu_seconds", facts->plan.unwatched_ns);
    json_put_count(json, "unwatched_cpus", facts->plan.unwatched_cpus);
    yajl_gen_map_close(json);
}

static void put_trace(yajl_gen json, const struct profile_facts *facts,
                      const struct sample_counts *counts)
{
    json_text(json, "trace");
    yajl_gen_map_open(json);
    json_put_count(json, "calls", counts->samples);
    json_put_seconds(json, "traced_seconds", counts->weight);
    json_put_count(json, "probe_ns", facts->probe_ns);
    json_put_count(json, "missing_exits", facts->missing_exits);
    json_put_count(json, "missing_entries", facts->missing_entries);
    json_put_count(json, "omitted_calls", facts->omitted_calls);
    json_put_count(json, "waits", facts->waits);
    json_put_seconds(json, "waited_seconds", facts->waited_ns);
    json_put_count(json, "lost_threads", facts->lost_threads);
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

void report_info_json(FILE *out, const struct profile *profile, unsigned format_version)
{
    const struct profile_facts *facts = &profile->facts;
    SCOPED(sample_counts_deinit) struct sample_counts counts = { 0 };
    sample_counts_add(&counts, profile, 0);

    yajl_gen json = json_create(out);
    yajl_gen_map_open(json);
    json_put_count(json, "format_version", format_version);
    json_put_bool(json, "finished", facts->finished);
    put_command(json, profile);
    json_put_text(json, "source", profile_string(profile, facts->source));
    json_put_text(json, "event", profile_string(profile, profile_main_measure(profile)->name));
    json_put_count(json, "hz", profile_main_measure(profile)->hz);
    json_put_count(json, "stack_bytes", facts->stack_bytes);
    json_put_text(json, "stack_content", stack_content_name(facts->stack_content));
    json_put_bool(json, "kernel_sampled", facts->kernel_sampled);
    json_put_seconds(json, "wall_seconds", facts->wall_ns);
    json_put_seconds(json, "cpu_seconds", facts->cpu_ns);
    json_put_seconds(json, "unsampled_cpu_seconds", unsampled_cpu_ns(profile, &counts));
    json_put_bool(json, "whole_machine", facts->whole_machine);
    if (facts->whole_machine && weighs_time(profile))
        json_put_seconds(json, "idle_seconds", counts.idle_weight);
    json_put_seconds(json, "throttled_seconds", facts->throttled_ns);
    json_put_seconds(json, "paused_seconds", facts->paused_ns);
    json_put_count(json, "samples", counts.samples);
    json_put_count(json, "lost_samples", facts->lost_samples);
    json_put_count(json, "skipped_samples", skipped_samples(profile, counts.samples));
    json_put_count(json, "lost_records", facts->lost_records);
    json_put_count(json, "markers", count_program_markers(profile));
    json_put_count(json, "lost_markers", facts->lost_markers);
    json_put_count(json, "processes", count_processes(profile));
    json_put_count(json, "threads", count_threads(profile));
    put_stacks(json, &counts);
    if (profile_is_trace(profile))
        put_trace(json, facts, &counts);
    if (facts->plan_name)
        put_plan(json, profile);
    put_profiler(json, facts);
    put_notes(json, profile, &counts);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}
