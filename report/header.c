#include "report/header.h"

#include "base/text.h"
#include "profile/query/quality.h"
#include "profile/query/tables/hotspots.h"
#include "profile/query/trace_quality.h"
#include "profile/runs.h"
#include "report/table.h"

#define NOTABLE_HIDDEN 0.05

enum {
    TARGET_WIDTH = 78,
    BRIEFEST_WARNINGS = 2,
};

void print_warnings(const struct report *report, const struct profile *profile,
                    const struct sample_counts *counts, size_t limit)
{
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, profile, counts);
    size_t shown = 0;
    vector_for_each (warning, &warnings) {
        if (shown >= limit && !warning->is_vital)
            continue;
        shown++;
        print_as(report, WARM, "Note:");
        print_line_as(report, PLAIN, " %s", warning->cause);
        if (*warning->advice)
            print_line_as(report, PLAIN, "      %s", warning->advice);
    }
    if (shown < warnings.count)
        print_line_as(report, FAINT, "'sps info' has %zu more note%s.", warnings.count - shown,
                      plural(warnings.count - shown));
}

/** A summary has given them in full. */
static void print_brief_warnings(const struct report *report, const struct sample_counts *counts)
{
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, report->query->profile, counts);
    size_t shown = 0;
    SCOPED(free_guard) char *causes = xstrdup("");
    vector_for_each (warning, &warnings) {
        if (shown >= BRIEFEST_WARNINGS && !warning->is_vital)
            continue;
        shown++;
        // One that ends so leads up to its advice, with a part of the cause.
        const char *cause = warning->cause, *lead = strrchr(cause, ';');
        bool leads_on = lead && cause[strlen(cause) - 1] == ':';
        text_append(&causes, "; ", "%.*s", (int)(leads_on ? (size_t)(lead - cause) : strlen(cause)),
                    cause);
    }
    if (shown < warnings.count)
        text_append(&causes, "; ", "and %zu more", warnings.count - shown);
    if (!shown)
        return;
    print_as(report, WARM, "Note:");
    print_as(report, PLAIN, " %s", causes);
    print_line_as(report, FAINT, " (see 'sps info')");
}

static void print_method(const struct report *report, const struct sample_counts *counts)
{
    const struct profile *profile = report->query->profile;
    SCOPED(free_guard) char *samples = describe_samples(profile, counts);
    uint64_t lost = profile->facts.lost_samples[counts->measure];
    SCOPED(free_guard) char *stacks = describe_stacks(counts);
    print_line_as(report, PLAIN, "%s", samples);
    SCOPED(free_guard)
    char *probes = query_has_call_counts(report->query) ? describe_probes(profile) : NULL;
    if (probes)
        print_line_as(report, PLAIN, "Probes: %s", probes);
    else if (counts->samples && measure_is_unwound(&report->query->measure))
        print_line_as(report, PLAIN, "Stacks: %s; %s lost", stacks,
                      lost ? format_count(lost).text : "none");
    SCOPED(free_guard) char *ending = describe_ending(profile);
    if (profile_has_failure(profile))
        print_line_as(report, HOT, "The program %s.", ending);
}

void print_quality(const struct report *report, const struct sample_counts *counts)
{
    print_method(report, counts);
    print_warnings(report, report->query->profile, counts, BRIEF_WARNINGS);
}

static void explain_hidden(const struct report *report)
{
    const struct query *query = report->query;
    uint64_t hidden =
        query->resolver.hidden_path ? query_weights(query, query->resolver.hidden_path).self : 0;
    if (share_of(hidden, query->weight) < NOTABLE_HIDDEN)
        return;
    print_line_as(report, PLAIN, "%s is the stacks that have no frame left.%s", HIDDEN_NAME,
                  query->filter->shape.mine && hidden > query->weight / 2
                      ? " If yours are inlined, they need debug information."
                      : "");
}

void report_header(const struct report *report, const struct sample_counts *counts)
{
    const struct query *query = report->query;
    SCOPED(free_guard) char *target = describe_target(query->profile);
    SCOPED(free_guard)
    char *fitted = text_fit(target, report->width ? report->width : TARGET_WIDTH);
    print_line_as(report, HEADING, "%s", fitted);
    print_method(report, counts);
    print_brief_warnings(report, counts);

    SCOPED(free_guard) char *filter = filter_describe(query->filter);
    if (*filter && (query->filter->wall || filter_keeps_all(query->filter)))
        print_line_as(report, PLAIN, "Filter: %s", filter);
    else if (*filter)
        print_line_as(report, PLAIN, "Filter: %s. Shares are of the %s (%s) that it keeps.", filter,
                      format_weight(&query->measure, query->weight).text,
                      format_percent(query->weight, counts->weight).text);
    explain_hidden(report);
    SCOPED(free_guard) uint64_t *margins = query_heap_margins(report->query);
    if (margins)
        print_line_as(report, PLAIN,
                      "These are estimates. The total is within %s (%s), 19 times in 20.",
                      format_weight(&query->measure, margins[NO_NAME]).text,
                      format_percent(MIN(margins[NO_NAME], query->weight), query->weight).text);
    if (query->filter->wall)
        print_line_as(report, PLAIN, "Shares are of wall time: %s, summed over the threads.",
                      format_duration(query->weight).text);
    else if (query->measure.intervals)
        print_line_as(report, PLAIN, "This is CPU time; --wall shows waiting too.");
    fputc('\n', report->out);
}
