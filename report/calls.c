#include "report/calls.h"

#include "base/text.h"

enum {
    /** A narrower terminal has no room for modules. */
    WIDE_TERMINAL = 110,
    WIDEST_MODULE = 20
};

void print_time(const struct report *report, uint64_t ns)
{
    print_as(report, ns ? PLAIN : FAINT, " %*s", TIME_WIDTH - 1,
             ns ? format_duration(ns).text : ".");
}

void print_call_count(const struct report *report, uint64_t calls)
{
    print_as(report, calls ? PLAIN : FAINT, " %*s", CALLS_WIDTH - 1,
             calls ? format_count(calls).text : ".");
}

void print_trace_headings(const struct report *report, bool by_total, const char *last)
{
    print_as(report, HEADING, "%*s", SHARE_WIDTH + TIME_WIDTH, by_total ? "Total" : "Self");
    // A summary is made without the stacks, and so has no totals.
    if (!report->brief)
        print_as(report, HEADING, "%*s", TIME_WIDTH, by_total ? "Self" : "Total");
    print_line_as(report, HEADING, "%*s%*s%*s  %s", CALLS_WIDTH, "Calls", TIME_WIDTH, "Mean",
                  TIME_WIDTH, "Longest", last);
}

void print_trace_numbers(const struct report *report, bool by_total, struct weights weights,
                         struct call_stats calls)
{
    print_share(report, by_total ? weights.total : weights.self);
    print_time(report, by_total ? weights.total : weights.self);
    if (!report->brief)
        print_time(report, by_total ? weights.self : weights.total);
    print_call_count(report, calls.calls);
    print_time(report, call_mean(calls));
    print_time(report, calls.longest);
}

void print_traced_functions(const struct report *report, const struct hotspots *hotspots)
{
    const struct names *names = &report->query->names;
    bool has_modules = !report->width || report->width >= WIDE_TERMINAL;
    size_t widest = strlen("Function");
    vector_for_each (hotspot, hotspots)
        widest = MAX(widest, text_width(name_text(names, hotspot->name)));
    size_t width = name_column_width(report, widest,
                                     TRACE_NUMBERS_WIDTH + (has_modules ? WIDEST_MODULE + 2 : 0));
    SCOPED(free_guard)
    char *heading = has_modules ? xasprintf("%-*s  Module", (int)width, "Function") : NULL;
    print_trace_headings(report, false, heading ?: "Function");

    bool any_inflated = false;
    vector_for_each (hotspot, hotspots) {
        bool inflated =
            is_inflated(report->query->profile, hotspot->weights.self, hotspot->calls.calls);
        any_inflated |= inflated;
        print_trace_numbers(report, false, hotspot->weights, hotspot->calls);
        print_as(report, WARM, "%s", inflated ? "~ " : "  ");
        print_column(report, name_text(names, hotspot->name), width);
        SCOPED(free_guard)
        char *module =
            text_fit(name_module(names, hotspot->name), report->width ? WIDEST_MODULE : SIZE_MAX);
        print_line_as(report, FAINT, "%s%s", has_modules ? "  " : "", has_modules ? module : "");
    }
    if (any_inflated)
        print_line_as(report, FAINT, "~ So short that its self time is mostly the probes' own.");
}
