#include "report/info.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/counters.h"
#include "profile/heap.h"
#include "profile/query/gaps.h"
#include "profile/query/quality.h"
#include "profile/query/tables/markers.h"
#include "profile/runs.h"
#include "report/header.h"
#include "report/table.h"
#include "report/totals.h"

PRINTF_LIKE(3, 4)
static void add_fact(struct info_lines *lines, const char *heading, const char *format, ...)
{
    vector_push(lines, { heading, FORMAT_ARGUMENTS(format) });
}

/** Adds `start`, which it takes over, and then the phrases of the counters of that line. */
static void add_counters(struct info_lines *lines, const struct profile_facts *facts,
                         const char *line, char *start, const char *separator)
{
    for_each_counter (counter) {
        if (!counter->line || strcmp(counter->line, line) != 0)
            continue;
        SCOPED(free_guard) char *phrase = counter_say(facts, counter, counter->phrase);
        text_append(&start, separator, "%s", phrase);
        separator = ", ";
    }
    vector_push(lines, { line, start });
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
    if (facts->plan.late_threads || facts->plan.unwatched_ns) {
        add_counters(lines, facts, "Plan", xstrdup(""), "");
        vector_last(lines).heading = "";
    }
}

static void add_setting(struct info_lines *lines, const struct profile *profile,
                        const struct measure *measure)
{
    const struct profile_facts *facts = &profile->facts;
    SCOPED(free_guard) char *target = describe_target(profile);
    add_fact(lines, "Target", "%s", target);
    time_t start = (time_t)(facts->start_unix_ns / NS_PER_SECOND);
    struct tm local;
    char date[64];
    if (start && localtime_r(&start, &local) && strftime(date, sizeof date, "%F %T %z", &local))
        add_fact(lines, "Started", "%s%s%s", date, facts->host ? " on " : "",
                 profile_string(profile, facts->host));
    add_fact(lines, "Length", "%s, %s", format_duration(facts->wall_ns).text,
             facts->finished ? "finished" : "unfinished");
    if (profile->runs.count > 1)
        add_fact(lines, "Runs", "%s", format_count(profile->runs.count).text);
    SCOPED(free_guard) char *ending = describe_ending(profile);
    if (*ending)
        add_fact(lines, "Program", "%s", ending);
    SCOPED(free_guard)
    char *rate = measure->events_a_sample ? xasprintf(", one in %" PRIu64, measure->events_a_sample)
                                          : xasprintf(" at %" PRIu64 " Hz", measure->hz);
    if (measure->kind == MEASURE_CALLS)
        add_fact(lines, "Source", "trace: every call, by wall time");
    else
        add_fact(lines, "Source", "%s: %s%s, %s kernel time, %s of stack",
                 profile_string(profile, facts->source), measure->name, rate,
                 facts->kernel_sampled ? "with" : "without", format_size(facts->stack_bytes).text);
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
    add_counters(lines, facts, "Calls",
                 xasprintf("%s in %s", format_count(counts->samples).text,
                           format_duration(counts->weight).text),
                 ", ");
    add_counters(lines, facts, "Probes", xstrdup(""), "");
    add_counters(lines, facts, "Repairs", xstrdup(""), "");
    add_counters(lines, facts, "Taken out", xstrdup(""), "");
}

static void add_samples(struct info_lines *lines, const struct profile *profile,
                        const struct measure *measure, const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    add_fact(lines, "CPU time", "%s, of which %s is in no sample",
             format_duration(facts->cpu_ns).text,
             format_duration(unsampled_cpu_ns(profile, counts)).text);
    if (facts->whole_machine && measure->is_cpu_time)
        add_fact(lines, "Idle", "%s", format_duration(counts->idle_weight).text);
    struct profile_facts own = facts_of_measure(*facts, measure->id);
    add_counters(lines, &own, "Samples", xasprintf("%s taken", format_count(counts->samples).text),
                 ", ");
    if (profile_is_from_ptrace(profile))
        add_fact(lines, "Skipped", "%s; the samples around them weigh more where they can",
                 format_count(skipped_samples(profile, measure, counts->samples)).text);
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        add_fact(lines, kind ? "" : "Stacks", "%-10s%7s  %s", stack_kind_names[kind],
                 format_percent(counts->by_kind[kind], counts->samples).text,
                 format_count(counts->by_kind[kind]).text);
    if (facts->stackless_wait_ns || facts->guessed_wait_ns)
        add_counters(lines, facts, "Waits", xstrdup(""), "");
}

static void add_totals(struct info_lines *lines, const struct profile *profile,
                       const struct sample_counts *counts)
{
    SCOPED(free_guard) char *usage = describe_usage(&profile->facts);
    SCOPED(free_guard) char *events = describe_event_totals(profile, counts->by_measure);
    if (*usage)
        add_fact(lines, "Totals", "%s", usage);
    if (*events)
        add_fact(lines, "Events", "%s", events);
}

static void add_memory(struct info_lines *lines, const struct profile *profile)
{
    if (profile->residents.count)
        add_fact(lines, "Resident", "%s at most, in all processes together",
                 format_size(profile_most_resident(profile)).text);
    const struct profile_measure *heap = profile_find_measure(profile, MEASURE_HEAP);
    if (heap)
        add_fact(lines, "Heap", "%s samples taken, at an interval of %s; %s lost",
                 format_count(heap_count_samples(profile)).text, format_size(heap->period).text,
                 format_count(profile->facts.lost_samples[heap - profile->measures.items]).text);
}

static void add_markers_and_cost(struct info_lines *lines, const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    size_t markers = count_program_markers(profile);
    if (markers || facts->lost_markers)
        add_counters(lines, facts, "Markers", xasprintf("%s taken", format_count(markers).text),
                     ", ");
    add_counters(lines, facts, "Profiler",
                 xasprintf("ready after %s", format_duration(facts->ready_ns).text), "; ");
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
    struct measure measure = measure_of(profile, counts->measure);
    if (measure.kind == MEASURE_COUNTS) {
        add_import(lines, profile, counts);
        return;
    }
    add_setting(lines, profile, &measure);
    if (measure.kind == MEASURE_CALLS)
        add_calls(lines, profile, counts);
    else
        add_samples(lines, profile, &measure, counts);
    add_totals(lines, profile, counts);
    add_memory(lines, profile);
    add_markers_and_cost(lines, profile);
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
    SCOPED(sample_counts_deinit) struct sample_counts counts = count_samples(profile, MAIN_MEASURE);
    SCOPED(info_lines_deinit) struct info_lines lines;
    info_lines_init(&lines, profile, &counts);
    add_fact(&lines, "Format", "version %u", format_version);
    vector_for_each (line, &lines) {
        print_as(&report, HEADING, "%-11s", line->heading);
        print_line_as(&report, PLAIN, "%s", line->text);
    }
    print_warnings(&report, profile, &counts, SIZE_MAX);
}
