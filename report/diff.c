#include "report/diff.h"

#include <math.h>

#include "profile/query/quality.h"
#include "report/folded.h"
#include "report/header.h"
#include "report/table.h"

enum {
    MINOR_ROWS = 5,
    WIDE_TERMINAL = 120,
    PATH_WIDTH = 100
};

static const char *const verdict_titles[VERDICT_COUNT] = {
    [VERDICT_CHANGED] = "Functions that changed",
    [VERDICT_SHARE_ONLY] = "Their share moved because others changed",
    [VERDICT_IN_STEP] = "Same share of a longer or shorter run",
    [VERDICT_NOISE] = "Within sampling noise",
};

/** The columns that come in pairs after the weights: the old figure, and the new. */
static struct layout pairs_of(const struct report *report)
{
    if (!query_has_call_counts(report->query))
        return (struct layout){ { COLUMN_SHARE } };
    if (report->width && report->width < WIDE_TERMINAL)
        return (struct layout){ { COLUMN_CALLS } };
    return (struct layout){ { COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };
}

static size_t room_for_names(const struct report *report)
{
    int numbers = 3 * all_columns[COLUMN_TOTAL_WEIGHT].text_width +
                  2 * layout_text_width(pairs_of(report)) + !query_has_call_counts(report->query);
    return name_column_width(report, SIZE_MAX, (size_t)numbers + 2);
}

static void print_side(const struct report *report, const char *side, const char *path,
                       const struct query *query)
{
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    SCOPED(free_guard) char *samples = describe_samples(query->profile, &counts);
    print_as(report, HEADING, "%s %s: ", side, path);
    print_line_as(report, PLAIN, "%s", samples);
    print_warnings(report, query->profile, &counts, BRIEF_WARNINGS);
}

static void print_overall(const struct report *report, const struct diff *diff)
{
    SCOPED(free_guard) char *filter = filter_describe(diff->new->filter);
    if (*filter)
        print_line_as(report, PLAIN, "Filter: %s", filter);
    if (diff->scale != 1)
        print_line_as(report, PLAIN, "The old figures are scaled by %.3g, for the new length.",
                      diff->scale);
    double old = (double)diff->old->weight * diff->scale;
    print_as(report, PLAIN, "In all: %s -> %s",
             format_weight(&diff->old->measure, (uint64_t)old).text,
             format_weight(&diff->new->measure, diff->new->weight).text);
    if (old > 0)
        print_as(report, PLAIN, " (%+.1f%%)", 100 * ((double)diff->new->weight / old - 1));
    fputc('\n', report->out);
}

static void print_heading(const struct report *report, const char *title)
{
    fputc('\n', report->out);
    print_line_as(report, HEADING, "%s, by %s:", title,
                  report->order == BY_TOTAL ? "total" : "self");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Change");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Old");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "New");
    struct layout pairs = pairs_of(report);
    for_each_column (id, pairs) {
        int width = all_columns[*id].text_width;
        if (*id == COLUMN_SHARE)
            print_as(report, HEADING, " %*s%*s", width, "Old", width, "New");
        else
            print_as(report, HEADING, "%*s%*s", width,
                     *id == COLUMN_CALLS ? "Calls: old" : all_columns[*id].heading, width, "new");
    }
    fputc('\n', report->out);
}

static void print_pair(const struct report *report, const struct diff *diff,
                       const struct change *change, enum column_id id)
{
    if (id == COLUMN_SHARE) { // each is a share of its own profile
        fputc(' ', report->out);
        print_in_column(report, id, PLAIN,
                        format_percent(change->old_weight, diff->old->weight).text);
        print_in_column(report, id, PLAIN,
                        format_percent(change->new_weight, diff->new->weight).text);
        return;
    }
    print_cell(report, id, all_columns[id].figure(&(struct figures){ .calls = change->old_calls }));
    print_cell(report, id, all_columns[id].figure(&(struct figures){ .calls = change->new_calls }));
}

static void print_change(const struct report *report, const struct diff *diff,
                         const struct change *change, const char *name)
{
    enum emphasis emphasis = change->difference > 0 ? HOT : GOOD;
    SCOPED(free_guard)
    char *difference =
        xasprintf("%c%s", change->difference < 0 ? '-' : '+',
                  format_weight(&diff->new->measure, (uint64_t)fabs(change->difference)).text);
    print_as(report, change->verdict == VERDICT_CHANGED ? emphasis : PLAIN, "%*s",
             all_columns[COLUMN_TOTAL_WEIGHT].text_width, difference);
    print_cell(report, COLUMN_TOTAL_WEIGHT, (uint64_t)((double)change->old_weight * diff->scale));
    print_cell(report, COLUMN_TOTAL_WEIGHT, change->new_weight);
    struct layout pairs = pairs_of(report);
    for_each_column (id, pairs)
        print_pair(report, diff, change, *id);
    SCOPED(free_guard)
    char *fitted = text_fit(name, report->width ? room_for_names(report) : SIZE_MAX);
    fprintf(report->out, "  %s\n", fitted);
}

static bool is_shown(const struct report *report, const struct diff *diff,
                     const struct change *change)
{
    return MAX(share_of(change->old_weight, diff->old->weight),
               share_of(change->new_weight, diff->new->weight)) >= report->least_share;
}

static void print_functions(const struct report *report, const struct diff *diff,
                            const struct changes *changes, enum verdict verdict)
{
    size_t shown = 0, all = 0;
    bool is_brief = verdict != VERDICT_CHANGED && report->least_share > 0 && !report->row_limit;
    vector_for_each (change, changes) {
        if (change->verdict != verdict)
            continue;
        all++;
        if (!is_shown(report, diff, change) || is_past_limit(report, shown) ||
            (is_brief && shown == MINOR_ROWS))
            continue;
        if (!shown++)
            print_heading(report, verdict == VERDICT_NOISE && query_has_call_counts(diff->new)
                                      ? "Within the noise between runs"
                                      : verdict_titles[verdict]);
        print_change(report, diff, change, name_text(&diff->new->names, change->id));
    }
    if (!all && verdict == VERDICT_CHANGED)
        fputs("\nNo significant change in any function.\n", report->out);
    print_left_out(report, shown, all, "function");
}

/** As much of the path's end as fits. The caller frees it. */
static char *describe_path(const struct query *query, path_id path, size_t width)
{
    char *text = xstrdup("");
    for (; path; path = query->paths.items[path].parent) {
        const char *name = name_text(&query->names, query->paths.items[path].name);
        if (*text && text_width(text) + text_width(name) + strlen(" <  < ..") > width) {
            text_append(&text, " < ", "..");
            break;
        }
        text_append(&text, " < ", "%s", name);
    }
    return text;
}

static void print_paths(const struct report *report, const struct diff *diff)
{
    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_paths(diff, &changes);
    struct report by_total = *report;
    by_total.order = BY_TOTAL;
    size_t width = report->width ? room_for_names(report) : PATH_WIDTH;
    size_t shown = 0;
    vector_for_each (change, &changes) {
        if (!is_shown(report, diff, change) || is_past_limit(report, shown))
            continue;
        if (!shown++)
            print_heading(&by_total, "Call paths that changed (callee < caller)");
        SCOPED(free_guard) char *text = describe_path(diff->new, change->id, width);
        print_change(report, diff, change, text);
    }
    print_left_out(report, shown, changes.count, "path");
}

void report_diff(const struct report *report, struct diff *diff, const char *old_path,
                 const char *new_path)
{
    print_side(report, "Old", old_path, diff->old);
    print_side(report, "New", new_path, diff->new);
    print_overall(report, diff);
    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_functions(diff, report->order == BY_TOTAL, &changes);
    print_functions(report, diff, &changes, VERDICT_CHANGED);
    print_paths(report, diff);
    for (enum verdict verdict = VERDICT_CHANGED + 1; verdict < VERDICT_COUNT; verdict++)
        print_functions(report, diff, &changes, verdict);
}

void report_folded_diff(const struct report *report, struct diff *diff)
{
    SCOPED(vector_guard) struct folded_stacks old = { 0 };
    SCOPED(vector_guard) struct folded_stacks new = { 0 };
    diff_old_folded(diff, &old);
    query_folded(diff->new, &new);
    uint64_t old_sum = folded_sum(&old), new_sum = folded_sum(&new);
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = i == old.count ? 1 : -1;
        if (i < old.count && j < new.count)
            order = folded_compare(&old.items[i], &new.items[j]);
        const struct folded_stack *stack = order <= 0 ? &old.items[i] : &new.items[j];
        uint64_t before = order <= 0 ? old.items[i++].count : 0;
        uint64_t after = order >= 0 ? new.items[j++].count : 0;
        if (MAX(share_of(before, old_sum), share_of(after, new_sum)) < report->least_share)
            continue;
        print_folded_stack(report->out, diff->new, stack);
        fprintf(report->out, " %s %s\n", format_exact_count(&diff->old->measure, before).text,
                format_exact_count(&diff->new->measure, after).text);
    }
}
