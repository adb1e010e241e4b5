// The flat view: a row a function.
#include "base/text.h"
#include "report/calls.h"

enum {
    NUMBERS_WIDTH = 2 * (SHARE_WIDTH + WEIGHT_WIDTH) + 2,
    WIDEST_MODULE = 20
};

static void print_hotspots(const struct report *report, const struct hotspots *hotspots)
{
    const struct names *names = &report->query->names;
    size_t widest = strlen("Function"), module_width = strlen("Module");
    vector_for_each (hotspot, hotspots) {
        widest = MAX(widest, text_width(name_text(names, hotspot->name)));
        module_width = MAX(module_width, text_width(name_module(names, hotspot->name)));
    }
    module_width = MIN(module_width, WIDEST_MODULE);
    size_t width = name_column_width(report, widest, NUMBERS_WIDTH + 2 + module_width);

    print_line_as(report, HEADING, "%*s%*s%*s%*s  %-*s  Module", SHARE_WIDTH, "Self", WEIGHT_WIDTH,
                  weight_heading(report), SHARE_WIDTH, "Total", WEIGHT_WIDTH,
                  weight_heading(report), (int)width, "Function");
    vector_for_each (hotspot, hotspots) {
        print_share(report, hotspot->weights.self);
        print_weight(report, hotspot->weights.self);
        print_share(report, hotspot->weights.total);
        print_weight(report, hotspot->weights.total);
        fputs("  ", report->out);
        print_column(report, name_text(names, hotspot->name), width);
        SCOPED(free_guard)
        char *module =
            text_fit(name_module(names, hotspot->name), report->width ? module_width : SIZE_MAX);
        print_line_as(report, FAINT, "  %s", module);
    }
}

void report_flat(const struct report *report)
{
    SCOPED(vector_guard) struct hotspots all = { 0 };
    SCOPED(vector_guard) struct hotspots shown = { 0 };
    query_hotspots(report->query, &all);
    uint64_t least = least_weight(report);
    vector_for_each (hotspot, &all)
        if ((report->brief ? hotspot->weights.self : hotspot->weights.total) >= least)
            vector_push(&shown, *hotspot);
    hotspots_sort(&shown, &report->query->names, report->order);
    if (is_past_limit(report, shown.count))
        shown.count = report->row_limit;
    (profile_is_trace(report->query->profile) ? print_traced_functions : print_hotspots)(report,
                                                                                         &shown);
    if (!report->brief)
        print_left_out(report, shown.count, all.count, "function");
}
