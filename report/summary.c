#include "report/summary.h"
#include "profile/runs.h"

#include "base/alloc.h"
#include "profile/file/reader.h"
#include "profile/query/quality.h"
#include "report/header.h"
#include "report/highlights.h"
#include "report/table.h"
#include "report/totals.h"

enum {
    TOP_FUNCTIONS = 8
};

static const struct filter keep_all;

/** The stacks of a trace may be forgotten by now, so each function gets one of its own. */
static void run_on_functions(struct query *query, const struct sample_counts *counts)
{
    struct profile *profile = query->profile;
    for (frame_id frame = 0; frame < counts->calls_by_leaf.count; frame++)
        if (counts->by_leaf.items[frame])
            vector_push(&profile->call_sums,
                        { 0, profile_intern_stack(profile, STACK_ROOT, frame),
                          counts->by_leaf.items[frame], counts->calls_by_leaf.items[frame] });
    query_run(query, &keep_all);
}

static bool has_weight(const struct u64_vector *weights)
{
    vector_for_each (weight, weights)
        if (*weight)
            return true;
    return false;
}

static void print_totals(const struct report *report, const struct sample_counts *counts)
{
    const struct profile *profile = report->query->profile;
    SCOPED(free_guard) char *usage = describe_usage(&profile->facts);
    SCOPED(free_guard) char *events = describe_event_totals(profile, counts->by_measure);
    if (*usage)
        print_line_as(report, PLAIN, "Totals: %s", usage);
    if (*events)
        print_line_as(report, PLAIN, "Events: %s", events);
}

void report_summary(FILE *out, struct profile *profile, const struct tally *tally, const char *path)
{
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    if (query.measure.kind == MEASURE_CALLS)
        run_on_functions(&query, &tally->counts);
    else
        query_run_weights(&query, &keep_all, &tally->weights, tally->counts.samples);
    struct report report = report_to(out, &query);
    report.row_limit = TOP_FUNCTIONS;
    report.brief = true;

    // Standard error has no buffer, and would take a system call for each cell.
    SCOPED(free_guard) char *text = NULL;
    size_t size;
    report.out = allocated(open_memstream(&text, &size));
    print_as(&report, HEADING, "sps: ");
    print_quality(&report, &tally->counts);
    print_totals(&report, &tally->counts);
    bool has_waits = has_weight(&tally->intervals);
    bool has_heap = profile_find_measure(profile, MEASURE_HEAP);
    if (query.samples || has_waits || has_heap) {
        if (query.samples)
            report_flat(&report);
        bool needs_mine = !query.sums && query.samples && summarise_own_path(&report, tally);
        if (has_waits)
            summarise_waits(&report, tally);
        bool has_wall_time = query.measure.intervals;
        if (has_heap)
            summarise_heap(&report, tally);
        if (tally->is_thinned)
            print_line_as(&report, FAINT,
                          "These shares are estimates; 'sps report' has the exact ones.");
        // A wrapper and its program are no build.
        if (!profile->facts.whole_machine &&
            count_processes(profile) > 2 * profile_run_count(profile))
            print_line_as(&report, FAINT,
                          "'sps report --processes' and '--commands' tell the commands apart.");
        bool is_default = strcmp(path, DEFAULT_PROFILE_PATH) == 0;
        print_line_as(&report, FAINT, "Wrote %s. Next: sps report --tree%s%s%s%s", path,
                      has_wall_time ? " --wall" : "", needs_mine ? " --mine" : "",
                      is_default ? "" : " ", is_default ? "" : path);
    } else {
        SCOPED(error_guard) struct error *error = explain_no_samples(profile, &query.measure);
        print_line_as(&report, PLAIN, "Wrote %s, but %s.", path, error->message);
        print_line_as(&report, PLAIN, "%s", error->advice);
    }
    xclose_memstream(report.out, &text);
    fwrite(text, 1, size, out);
}
