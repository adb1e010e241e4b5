#include "report/diff.h"

#include "profile/query/quality.h"
#include "profile/runs.h"
#include "report/folded.h"
#include "report/header.h"
#include "report/table.h"

enum {
    UNSURE_ROWS = 5,
    VERDICT_WIDTH = 7,
    /** From these widths on, there is room for a change in percent, and for the times of calls. */
    ROOMY_TERMINAL = 100,
    WIDE_TERMINAL = 140
};

static bool has_width(const struct report *report, size_t width)
{
    return !report->width || report->width >= width;
}

/** The columns that come in pairs after the weights: the old figure, and the new. */
static struct layout pairs_of(const struct report *report)
{
    if (!query_has_call_counts(report->query))
        return (struct layout){ { NO_COLUMN } };
    if (!has_width(report, WIDE_TERMINAL))
        return (struct layout){ { COLUMN_CALLS } };
    return (struct layout){ { COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };
}

static size_t room_for_names(const struct report *report)
{
    int weights =
        (4 + has_width(report, ROOMY_TERMINAL)) * all_columns[COLUMN_TOTAL_WEIGHT].text_width;
    int others = weights + 2 * layout_text_width(pairs_of(report)) + 2 + VERDICT_WIDTH + 2;
    return report->width ? name_column_width(report, SIZE_MAX, (size_t)others) : SIZE_MAX;
}

static enum emphasis emphasis_of(const struct change *change)
{
    return change->verdict == VERDICT_MORE ? HOT : change->verdict == VERDICT_LESS ? GOOD : PLAIN;
}

static struct short_text format_difference(const struct diff *diff, const struct change *change)
{
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%c%.30s", change->difference < 0 ? '-' : '+',
             format_weight(&diff->new->measure, (uint64_t)llabs(change->difference)).text);
    return text;
}

struct short_text format_growth(const struct change *change)
{
    if (!change->old_weight || !change->new_weight)
        return change->old_weight   ? (struct short_text){ "gone" }
               : change->new_weight ? (struct short_text){ "new" }
                                    : (struct short_text){ "+0.0%" };
    struct short_text text;
    double percent = 100 * (double)change->difference / (double)change->old_weight;
    snprintf(text.text, sizeof text.text, "%+.*f%%", percent < 1000, percent);
    return text;
}

char *describe_total_change(const struct diff *diff)
{
    const struct change *total = &diff->total;
    const struct measure *measure = &diff->new->measure;
    char *text =
        xasprintf("%s: %s -> %s (%s", diff_has_spread(diff) ? "In all, a run" : "In all",
                  format_weight(measure, total->old_weight).text,
                  format_weight(measure, total->new_weight).text, format_growth(total).text);
    if (total->old_weight && total->new_weight)
        text_append(&text, ", ", "margin %.1f%%", 100 * share_of(total->margin, total->old_weight));
    text_append(&text, "", "): %s", verdict_names[total->verdict]);
    return text;
}

char *describe_endings(const struct diff *diff)
{
    const struct profile *old = diff->old->profile, *new = diff->new->profile;
    char *text = xstrdup("");
    if (!profile_has_failure(old) && !profile_has_failure(new))
        return text;
    SCOPED(free_guard) char *old_ending = describe_ending(old);
    SCOPED(free_guard) char *new_ending = describe_ending(new);
    if (*old_ending)
        text_append(&text, " ", "The old program %s.", old_ending);
    if (*new_ending)
        text_append(&text, " ", "The new program %s.", new_ending);
    if (strcmp(old_ending, new_ending) != 0)
        text_append(&text, " ", "They may not have done the same work.");
    return text;
}

static char *advise_runs(const struct measure *measure, unsigned runs)
{
    if (measure->kind == MEASURE_COUNTS)
        return xasprintf("compare %u times as many samples", runs);
    if (measure->kind == MEASURE_CALLS)
        return xasprintf("merge %u traces for each side", runs);
    return xasprintf("record both with --repeat %u", runs);
}

/** Returns false if no number of runs within reason would. */
static bool add_what_settles(struct diff_remarks *remarks, const struct diff *diff,
                             const struct change *change)
{
    unsigned runs = change->verdict == VERDICT_UNSURE ? change_runs_to_settle(change) : 0;
    if (!runs)
        return false;
    SCOPED(free_guard) char *advice = advise_runs(&diff->new->measure, runs);
    vector_push(remarks,
                xasprintf("To settle the %s %s%s, %s.", format_difference(diff, change).text,
                          change->id ? "of " : "in all", name_text(&diff->new->names, change->id),
                          advice));
    return true;
}

void diff_remarks_init(struct diff_remarks *remarks, const struct diff *diff,
                       const struct changes *changes)
{
    *remarks = (struct diff_remarks){ 0 };
    const struct measure *measure = &diff->new->measure;
    vector_push(remarks,
                xasprintf("Unsure means within the margin, which is %s.",
                          diff_has_spread(diff)            ? "from the spread between the runs"
                          : measure->kind == MEASURE_CALLS ? "what sampling at 1 kHz would have"
                                                           : "the sampling error"));
    bool has_advice = add_what_settles(remarks, diff, &diff->total);
    vector_for_each (change, changes) {
        // Further runs tell nothing of where unsampled time went.
        if (change->verdict == VERDICT_UNSURE &&
            name_kind(&diff->new->names, change->id) != FRAME_KIND_UNSAMPLED) {
            has_advice |= add_what_settles(remarks, diff, change);
            break;
        }
    }
    if (!has_advice && !diff_has_spread(diff) && measure->kind != MEASURE_COUNTS) {
        SCOPED(free_guard) char *advice = advise_runs(measure, FEWEST_ADVISED_RUNS);
        vector_push(remarks, xasprintf("To measure how runs differ by themselves, %s.", advice));
    } else if (!has_advice && diff->total.verdict == VERDICT_UNSURE) {
        vector_push(remarks, xstrdup("Four times as much of each side would halve the margins."));
    }
}

void diff_remarks_deinit(struct diff_remarks *remarks)
{
    vector_free_all(remarks);
}

char *describe_changed_function(const struct diff *diff, const struct change *change)
{
    const struct names *names = &diff->new->names;
    return change->library ? xasprintf("%s, with %s", name_text(names, change->id),
                                       name_text(names, change->library))
                           : xstrdup(name_text(names, change->id));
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
    SCOPED(free_guard) char *endings = describe_endings(diff);
    if (*endings)
        print_line_as(report, HOT, "%s", endings);
    SCOPED(free_guard) char *filter = filter_describe(diff->new->filter);
    if (*filter)
        print_line_as(report, PLAIN, "Filter: %s", filter);
    if (diff->scale != 1)
        print_line_as(report, PLAIN, "The old figures are scaled by %.3g, for the new length.",
                      diff->scale);
    SCOPED(free_guard) char *total = describe_total_change(diff);
    print_line_as(report, emphasis_of(&diff->total), "%s", total);
}

static void print_heading(const struct report *report)
{
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Change");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Margin");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Old");
    print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "New");
    if (has_width(report, ROOMY_TERMINAL))
        print_in_column(report, COLUMN_TOTAL_WEIGHT, HEADING, "Growth");
    struct layout pairs = pairs_of(report);
    for_each_column (id, pairs) {
        print_in_column(report, *id, HEADING,
                        *id == COLUMN_CALLS ? "Calls: old" : all_columns[*id].heading);
        print_in_column(report, *id, HEADING, "new");
    }
    print_line_as(report, HEADING, "  %-*s  Function, by %s", VERDICT_WIDTH, "Verdict",
                  report->order == BY_TOTAL ? "total" : "self");
}

static void print_change(const struct report *report, const struct diff *diff,
                         const struct change *change)
{
    enum emphasis emphasis = emphasis_of(change);
    print_in_column(report, COLUMN_TOTAL_WEIGHT, emphasis, format_difference(diff, change).text);
    print_cell(report, COLUMN_TOTAL_WEIGHT, change->margin);
    print_cell(report, COLUMN_TOTAL_WEIGHT, change->old_weight);
    print_cell(report, COLUMN_TOTAL_WEIGHT, change->new_weight);
    if (has_width(report, ROOMY_TERMINAL))
        print_in_column(report, COLUMN_TOTAL_WEIGHT, emphasis, format_growth(change).text);
    struct layout pairs = pairs_of(report);
    for_each_column (id, pairs) {
        const struct column *column = &all_columns[*id];
        print_cell(report, *id, column->figure(&(struct figures){ .calls = change->old_calls }));
        print_cell(report, *id, column->figure(&(struct figures){ .calls = change->new_calls }));
    }
    print_as(report, emphasis, "  %-*s", VERDICT_WIDTH, verdict_names[change->verdict]);
    SCOPED(free_guard) char *name = describe_changed_function(diff, change);
    SCOPED(free_guard) char *fitted = text_fit(name, room_for_names(report));
    fprintf(report->out, "  %s\n", fitted);
}

void report_diff(const struct report *report, struct diff *diff, const char *old_path,
                 const char *new_path)
{
    print_side(report, "Old", old_path, diff->old);
    print_side(report, "New", new_path, diff->new);
    print_overall(report, diff);
    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_functions(diff, report->order == BY_TOTAL, &changes);

    fputc('\n', report->out);
    print_heading(report);
    size_t shown = 0, minor = 0;
    bool is_brief = report->least_share > 0 && !report->row_limit;
    vector_for_each (change, &changes) {
        if (change_share(diff, change) < report->least_share || is_past_limit(report, shown) ||
            (is_brief && !change_is_news(change) && minor++ >= UNSURE_ROWS))
            continue;
        print_change(report, diff, change);
        shown++;
    }
    print_left_out(report, shown, changes.count, "function");

    fputc('\n', report->out);
    SCOPED(diff_remarks_deinit) struct diff_remarks remarks;
    diff_remarks_init(&remarks, diff, &changes);
    vector_for_each (remark, &remarks)
        print_line_as(report, FAINT, "%s", *remark);
}

void report_folded_diff(const struct report *report, struct diff *diff)
{
    SCOPED(vector_guard) struct folded_stacks old = { 0 };
    SCOPED(vector_guard) struct folded_stacks new = { 0 };
    diff_old_folded(diff, &old);
    query_folded(diff->new, &new);
    uint64_t old_sum = folded_sum(&old), new_sum = folded_sum(&new);
    SCOPED(path_texts_deinit) struct path_texts texts = folded_texts(diff->new);
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = i == old.count ? 1 : -1;
        if (i < old.count && j < new.count)
            order = folded_compare(&old.items[i], &new.items[j]);
        const struct folded_stack *stack = order <= 0 ? &old.items[i] : &new.items[j];
        uint64_t before = order <= 0 ? old.items[i++].count : 0;
        uint64_t after = order >= 0 ? new.items[j++].count : 0;
        if ((!before && !after) ||
            MAX(share_of(before, old_sum), share_of(after, new_sum)) < report->least_share)
            continue;
        print_folded_stack(report->out, &texts, stack);
        fprintf(report->out, " %s %s\n", format_exact_count(&diff->old->measure, before).text,
                format_exact_count(&diff->new->measure, after).text);
    }
}
