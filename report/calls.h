// The columns that the views of a trace have in common.
#pragma once

#include "report/table.h"

enum {
    CALLS_WIDTH = 13,
    TIME_WIDTH = 9,
    /** A share, two times, the calls, their mean and the longest, and a mark. */
    TRACE_NUMBERS_WIDTH = SHARE_WIDTH + 4 * TIME_WIDTH + CALLS_WIDTH + 2,
};

/** `by_total` puts the total first, with its share, in place of the self time. */
void print_trace_headings(const struct report *report, bool by_total, const char *last);
void print_trace_numbers(const struct report *report, bool by_total, struct weights weights,
                         struct call_stats calls);

/** A column of TIME_WIDTH, or a dot for none. */
void print_time(const struct report *report, uint64_t ns);
/** A column of CALLS_WIDTH, likewise. */
void print_call_count(const struct report *report, uint64_t calls);

/** The rows of the flat view. */
void print_traced_functions(const struct report *report, const struct hotspots *hotspots);
