// What the text views share: columns, emphasis, and the limits on rows.
#pragma once

#include "report/report.h"

enum emphasis {
    PLAIN,
    HEADING,
    FAINT,
    WARM,
    HOT,
    GOOD
};

/** A report on `out`, with the colour and width that suit it. */
struct report report_to(FILE *out, struct query *query);

/** Prints inert text. */
void print_as(const struct report *report, enum emphasis emphasis, const char *format, ...)
    PRINTF_LIKE(3, 4);
/** Likewise, and then a newline. */
void print_line_as(const struct report *report, enum emphasis emphasis, const char *format, ...)
    PRINTF_LIKE(3, 4);

enum {
    SHARE_WIDTH = 7,
    WEIGHT_WIDTH = 10
};

/** A column of SHARE_WIDTH: the share of the query's weight, or a dot for none. */
void print_share(const struct report *report, uint64_t weight);
/** A column of WEIGHT_WIDTH. */
void print_weight(const struct report *report, uint64_t weight);
/** The heading of that column. */
const char *weight_heading(const struct report *report);

/** The width of a column for names up to `widest`, where the other columns take `others`. */
size_t name_column_width(const struct report *report, size_t widest, size_t others);
/** Fills a column. A name is cut only where the report has a width. */
void print_column(const struct report *report, const char *name, size_t width);

/** The least weight that gets a row. */
uint64_t least_weight(const struct report *report);
bool is_past_limit(const struct report *report, size_t rows);
/** Says how to see the rows that were left out, if any were. */
void print_left_out(const struct report *report, size_t shown, size_t all, const char *noun);
