#include "report/live.h"

#include "base/clock.h"
#include "profile/query/quality.h"
#include "report/header.h"
#include "report/table.h"

void report_refresh(FILE *out, struct query *query, const struct history *history,
                    const struct stretch *stretch, double least_share, size_t row_limit)
{
    struct profile profile = history_view(history);
    struct report report = report_to(out, query);
    report.least_share = least_share;
    report.row_limit = row_limit;
    report.brief = true;

    SCOPED(free_guard) char *target = describe_target(&profile);
    SCOPED(free_guard) char *stacks = describe_stacks(&history->counts);
    uint64_t length = stretch->time.to - stretch->time.from;
    const char *state = profile.facts.ready ? "ready" : "warming up";
    print_line_as(&report, HEADING, "sps-top at %s: %s", format_duration(stretch->time.to).text,
                  target);
    print_line_as(
        &report, PLAIN, "%s; %s samples/s in the last %s; %s lost; stacks: %s",
        profile.facts.finished ? "target exited" : state,
        format_count(stretch->samples * NS_PER_SECOND / length).text, format_duration(length).text,
        format_count(profile.facts.lost_samples[MAIN_MEASURE]).text, *stacks ? stacks : "none");
    print_warnings(&report, &profile, &history->counts, BRIEF_WARNINGS);
    if (query->measure.id != MAIN_MEASURE)
        print_line_as(&report, PLAIN, "%s %s", format_weight(&query->measure, query->weight).text,
                      query->measure.title);
    if (query->weight && profile.facts.whole_machine) {
        struct report busiest = report;
        busiest.row_limit = row_limit / 2;
        report_processes(&busiest);
    }
    if (query->weight)
        report_flat(&report);
    else if (filter_keeps_all(query->filter) && query->measure.kind == MEASURE_HEAP)
        print_line_as(&report, PLAIN, "No sampled block.");
    else if (filter_keeps_all(query->filter))
        print_line_as(&report, PLAIN,
                      "No samples: the target is idle. --wall shows where it waits.");
    else
        print_line_as(&report, PLAIN, "No sample matches the filter.");
    fputc('\n', out);
}
