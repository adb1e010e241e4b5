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

/** `text` in place of a column's heading or figure. */
void print_in_column(const struct report *report, enum column_id id, enum emphasis emphasis,
                     const char *text);
void print_cell(const struct report *report, enum column_id id, uint64_t figure);
void print_figures(const struct report *report, struct layout layout, struct figures row);
/** Neighbours with the same heading share it. */
void print_headings(const struct report *report, struct layout layout);
int layout_text_width(struct layout layout);

/** The width of a column for names up to `widest`, where the other columns take `others`. */
size_t name_column_width(const struct report *report, size_t widest, size_t others);
/** Fills a column. A name is cut only where the report has a width. */
void print_column(const struct report *report, const char *name, size_t width);
/** Ends a row of which `taken` columns are filled. */
void print_last_column(const struct report *report, enum emphasis emphasis, const char *text,
                       size_t taken);

/** The least weight that gets a row. */
uint64_t least_weight(const struct report *report);
bool is_worth_a_row(const struct report *report, struct weights weights);
bool is_past_limit(const struct report *report, size_t rows);
/** Drops the rows that get no place from a vector whose items have `weights`. */
#define keep_shown_rows(report, rows)                                                              \
    ({                                                                                             \
        size_t kept_ = 0;                                                                          \
        vector_for_each (row_, rows)                                                               \
            if (is_worth_a_row(report, row_->weights) && !is_past_limit(report, kept_))            \
                (rows)->items[kept_++] = *row_;                                                    \
        (rows)->count = kept_;                                                                     \
    })
/** Says how to see the rows that were left out, if any were. */
void print_left_out(const struct report *report, size_t shown, size_t all, const char *noun);
