// The flat view: a row a function.
#include "base/text.h"
#include "report/flat/side_by_side.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    /** A narrower terminal has no room for both calls and modules. */
    WIDE_TERMINAL = 110,
    WIDEST_MODULE = 20
};

static const struct layout of_samples = { { COLUMN_SELF_SHARE, COLUMN_SELF_WEIGHT,
                                            COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT } };
static const struct layout of_estimates = { { COLUMN_SELF_SHARE, COLUMN_SELF_WEIGHT,
                                              COLUMN_SELF_MARGIN, COLUMN_TOTAL_SHARE,
                                              COLUMN_TOTAL_WEIGHT } };
static const struct layout of_calls = { { COLUMN_SELF_SHARE, COLUMN_SELF_TIME, COLUMN_TOTAL_TIME,
                                          COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };
/** A summary of calls is made without their stacks, and so has no totals. */
static const struct layout of_calls_in_brief = { { COLUMN_SELF_SHARE, COLUMN_SELF_TIME,
                                                   COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };

struct flat_table {
    struct layout layout;
    size_t name_width;
    /** 0 to leave them out. */
    size_t module_width;
};

static struct flat_table lay_out(const struct report *report, const struct side_by_side *side,
                                 const struct hotspots *hotspots, bool has_margins)
{
    const struct names *names = &report->query->names;
    size_t widest = strlen("Function"), module_width = strlen("Module");
    vector_for_each (hotspot, hotspots) {
        widest = MAX(widest, text_width(name_text(names, hotspot->name)));
        module_width = MAX(module_width, text_width(name_module(names, hotspot->name)));
    }
    struct flat_table table = { has_margins ? of_estimates : of_samples,
                                .module_width = MIN(module_width, WIDEST_MODULE) };
    bool has_calls = query_has_call_counts(report->query);
    if (has_calls) {
        table.layout = of_calls;
        table.module_width = !report->width || report->width >= WIDE_TERMINAL ? WIDEST_MODULE : 0;
    }
    size_t others = (size_t)layout_text_width(table.layout) + side_by_side_width(side) + 2 +
                    (table.module_width ? 2 + table.module_width : 0);
    table.name_width = name_column_width(report, widest, others);
    if (has_calls && report->brief)
        table.layout = of_calls_in_brief;
    return table;
}

static void print_hotspots(const struct report *report, const struct side_by_side *side,
                           const struct hotspots *hotspots)
{
    const struct names *names = &report->query->names;
    SCOPED(free_guard) uint64_t *margins = query_heap_margins(report->query);
    struct flat_table table = lay_out(report, side, hotspots, margins);
    print_headings(report, table.layout);
    side_by_side_print_headings(side);
    if (table.module_width)
        print_line_as(report, HEADING, "  %-*s  Module", (int)table.name_width, "Function");
    else
        print_line_as(report, HEADING, "  Function");

    bool any_inflated = false;
    vector_for_each (hotspot, hotspots) {
        bool inflated =
            is_inflated(report->query->profile, hotspot->weights.self, hotspot->calls.calls);
        any_inflated |= inflated;
        struct figures figures = hotspot_figures(hotspot);
        figures.margin = margins ? margins[hotspot->name] : 0;
        print_figures(report, table.layout, figures);
        side_by_side_print_cells(side, hotspot->name);
        print_as(report, inflated ? WARM : PLAIN, "%s", inflated ? "~ " : "  ");
        print_column(report, name_text(names, hotspot->name), table.name_width);
        if (table.module_width) {
            SCOPED(free_guard)
            char *module = text_fit(name_module(names, hotspot->name),
                                    report->width ? table.module_width : SIZE_MAX);
            print_as(report, FAINT, "  %s", module);
        }
        fputc('\n', report->out);
    }
    if (any_inflated)
        print_line_as(report, FAINT, "~ So short that its self time is mostly the probes' own.");
}

static void write_hotspots(const struct report *report, const struct side_by_side *side,
                           const struct hotspots *hotspots)
{
    SCOPED(json_table_deinit) struct json_table table;
    SCOPED(free_guard) uint64_t *margins = query_heap_margins(report->query);
    json_table_init(&table, report);
    vector_for_each (hotspot, hotspots) {
        json_row_begin(&table);
        json_put_function(&table, hotspot->name, 0);
        json_put_figures(&table, hotspot_figures(hotspot));
        side_by_side_put(side, table.json, hotspot->name);
        if (report->query->measure.kind == MEASURE_HEAP)
            json_put_weight(&table, "margin", margins ? margins[hotspot->name] : 0);
        json_row_end(&table);
    }
}

void report_flat(const struct report *report)
{
    SCOPED(vector_guard) struct hotspots all = { 0 };
    SCOPED(vector_guard) struct hotspots shown = { 0 };
    SCOPED(side_by_side_deinit) struct side_by_side side;
    side_by_side_init(&side, report);
    query_hotspots(report->query, &all);
    side_by_side_add_rows(&side, &all);
    vector_for_each (hotspot, &all)
        if (is_worth_a_row(report, hotspot->weights) ||
            side_by_side_wants_row(&side, hotspot->name))
            vector_push(&shown, *hotspot);
    hotspots_sort(&shown, &report->query->names, report->order);
    if (is_past_limit(report, shown.count))
        shown.count = report->row_limit;
    (report->json ? write_hotspots : print_hotspots)(report, &side, &shown);
    if (!report->brief && !report->json)
        print_left_out(report, shown.count, all.count, "function");
}
