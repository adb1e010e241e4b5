#include "report/info.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/query/gaps.h"
#include "profile/query/quality.h"
#include "profile/query/tables/markers.h"
#include "report/header.h"
#include "report/table.h"

PRINTF_LIKE(3, 4)
static void add_fact(struct info_lines *lines, const char *label, const char *format, ...)
{
    vector_push(lines, { label, FORMAT_ARGUMENTS(format) });
}

static void add_plan(struct info_lines *lines, const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    SCOPED(free_guard)
    char *text =
        xasprintf("%s: %s event%s on %" PRIu64 " CPU%s", profile_string(profile, facts->plan_name),
                  format_count(facts->plan.events).text, plural(facts->plan.events),
                  facts->plan.cpus, plural(facts->plan.cpus));
    if (facts->plan.descriptor_tables > 1)
        text_append(&text, " ", "in %" PRIu64 " descriptor tables", facts->plan.descriptor_tables);
    add_fact(lines, "Plan", "%s; rings of %s, %s locked", text,
             format_size(facts->plan.ring_bytes).text, format_size(facts->plan.locked_bytes).text);
    if (facts->plan.late_threads || facts->plan.unwatched_ns)
        add_fact(lines, "", "%s thread%s got events late; %s of CPU time had none",
                 format_count(facts->plan.late_threads).text, plural(facts->plan.late_threads),
                 format_duration(facts->plan.unwatched_ns).text);
}

static void add_setting(struct info_lines *lines, const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    SCOPED(free_guard) char *target = describe_target(profile);
    add_fact(lines, "Target", "%s", target);
    time_t start = (time_t)(facts->start_unix_ns / NS_PER_SECOND);
    struct tm local;
    char date[64];
    if (start && localtime_r(&start, &local) && strftime(date, sizeof date, "%F %T %z", &local))
        add_fact(lines, "Started", "%s", date);
    add_fact(lines, "Length", "%s, %s", format_duration(facts->wall_ns).text,
             facts->finished ? "finished" : "unfinished");
    if (profile_is_trace(profile))
        add_fact(lines, "Source", "trace: every call, by wall time");
    else
        add_fact(lines, "Source", "%s: %s at %" PRIu64 " Hz, %s kernel time, %s of stack",
                 profile_string(profile, facts->source),
                 profile_string(profile, profile_main_measure(profile)->name),
                 profile_main_measure(profile)->hz, facts->kernel_sampled ? "with" : "without",
                 format_size(facts->stack_bytes).text);
    if (facts->plan_name)
        add_plan(lines, profile);
    size_t processes = count_processes(profile);
    add_fact(lines, "Threads", "%s in %s process%s", format_count(count_threads(profile)).text,
             format_count(processes).text, processes == 1 ? "" : "es");
}

static void add_calls(struct info_lines *lines, const struct profile *profile,
                      const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    add_fact(lines, "CPU time", "%s", format_duration(facts->cpu_ns).text);
    add_fact(lines, "Calls", "%s in %s, %s left out by limits", format_count(counts->samples).text,
             format_duration(counts->weight).text, format_count(facts->omitted_calls).text);
    add_fact(lines, "Probes", "%s a call", format_duration(facts->probe_ns).text);
    add_fact(lines, "Repairs", "%s missing exits, %s unseen entries",
             format_count(facts->missing_exits).text, format_count(facts->missing_entries).text);
    add_fact(lines, "Taken out", "%s of pauses, %s in %s wait%s for sps",
             format_duration(facts->paused_ns).text, format_duration(facts->waited_ns).text,
             format_count(facts->waits).text, plural(facts->waits));
}

static void add_samples(struct info_lines *lines, const struct profile *profile,
                        const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    add_fact(lines, "CPU time", "%s, of which %s is in no sample",
             format_duration(facts->cpu_ns).text,
             format_duration(unsampled_cpu_ns(profile, counts)).text);
    if (facts->whole_machine && weighs_time(profile))
        add_fact(lines, "Idle", "%s", format_duration(counts->idle_weight).text);
    add_fact(lines, "Samples", "%s taken, %s lost, throttled for %s",
             format_count(counts->samples).text, format_count(facts->lost_samples).text,
             format_duration(facts->throttled_ns).text);
    if (profile_is_from_ptrace(profile))
        add_fact(lines, "Skipped", "%s; the samples around them weigh more where they can",
                 format_count(skipped_samples(profile, counts->samples)).text);
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        add_fact(lines, kind ? "" : "Stacks", "%-10s%7s  %s", stack_kind_names[kind],
                 format_percent(counts->by_kind[kind], counts->samples).text,
                 format_count(counts->by_kind[kind]).text);
}

static void add_counts(struct info_lines *lines, const struct profile *profile,
                       const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    (profile_is_trace(profile) ? add_calls : add_samples)(lines, profile, counts);
    size_t markers = count_program_markers(profile);
    if (markers || facts->lost_markers)
        add_fact(lines, "Markers", "%s taken, %s dropped", format_count(markers).text,
                 format_count(facts->lost_markers).text);
    add_fact(lines, "Profiler", "ready after %s; %s of CPU time, %s of memory, %s of CFI rules",
             format_duration(facts->ready_ns).text, format_duration(facts->own_cpu_ns).text,
             format_size(facts->own_peak_rss_bytes).text, format_size(facts->own_cfi_bytes).text);
}

static void add_import(struct info_lines *lines, const struct profile *profile,
                       const struct sample_counts *counts)
{
    SCOPED(free_guard) char *target = describe_target(profile);
    SCOPED(free_guard) char *samples = describe_samples(profile, counts);
    add_fact(lines, "Source", "folded stacks from %s", target);
    add_fact(lines, "Samples", "%s", samples);
}

void info_lines_init(struct info_lines *lines, const struct profile *profile,
                     const struct sample_counts *counts)
{
    *lines = (struct info_lines){ 0 };
    if (profile_has_times(profile)) {
        add_setting(lines, profile);
        add_counts(lines, profile, counts);
    } else {
        add_import(lines, profile, counts);
    }
}

void info_lines_deinit(struct info_lines *lines)
{
    vector_for_each (line, lines)
        free(line->text);
    vector_deinit(lines);
}

void report_info(FILE *out, const struct profile *profile, unsigned format_version)
{
    struct report report = report_to(out, NULL);
    SCOPED(sample_counts_deinit) struct sample_counts counts = { 0 };
    sample_counts_add(&counts, profile, 0);
    SCOPED(info_lines_deinit) struct info_lines lines;
    info_lines_init(&lines, profile, &counts);
    add_fact(&lines, "Format", "version %u", format_version);
    vector_for_each (line, &lines) {
        print_as(&report, HEADING, "%-11s", line->label);
        print_line_as(&report, PLAIN, "%s", line->text);
    }
    print_warnings(&report, profile, &counts, SIZE_MAX);
}
