#include "report/table.h"

#include <sys/ioctl.h>

#include "base/text.h"

enum {
    NARROWEST_NAME_COLUMN = 22,
    WIDEST_PADDING = 56
};

struct report report_to(FILE *out, struct query *query)
{
    struct report report = { .out = out, .query = query };
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0) {
        const char *terminal = getenv("TERM");
        report.width = size.ws_col;
        report.colour = colour_is_wanted() && terminal && strcmp(terminal, "dumb") != 0;
    }
    return report;
}

PRINTF_LIKE(3, 0)
static void print_emphasised(const struct report *report, enum emphasis emphasis,
                             const char *format, va_list arguments)
{
    static const char *const codes[] = {
        [HEADING] = "1", [FAINT] = "2", [WARM] = "35", [HOT] = "1;31", [GOOD] = "32",
    };
    SCOPED(free_guard) char *text = xvasprintf(format, arguments);
    bool coloured = report->colour && emphasis != PLAIN;
    if (coloured)
        fprintf(report->out, "\033[%sm", codes[emphasis]);
    text_print(report->out, text);
    if (coloured)
        fputs("\033[m", report->out);
}

void print_as(const struct report *report, enum emphasis emphasis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_emphasised(report, emphasis, format, arguments);
    va_end(arguments);
}

void print_line_as(const struct report *report, enum emphasis emphasis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_emphasised(report, emphasis, format, arguments);
    va_end(arguments);
    fputc('\n', report->out);
}

void print_in_column(const struct report *report, enum column_id id, enum emphasis emphasis,
                     const char *text)
{
    print_as(report, emphasis, " %*s", all_columns[id].text_width - 1, text);
}

void print_cell(const struct report *report, enum column_id id, uint64_t figure)
{
    static const enum emphasis emphases[] = {
        [HEAT_NONE] = FAINT, [HEAT_LOW] = PLAIN, [HEAT_MEDIUM] = WARM, [HEAT_HIGH] = HOT
    };
    struct cell cell = column_cell(id, report->query, figure);
    print_in_column(report, id, emphases[cell.heat], cell.text.text);
}

void print_figures(const struct report *report, struct layout layout, struct figures row)
{
    for_each_column (id, layout)
        print_cell(report, *id, all_columns[*id].figure(&row));
}

void print_headings(const struct report *report, struct layout layout)
{
    const struct measure *measure = &report->query->measure;
    for_each_column (id, layout) {
        const char *heading = column_heading(*id, measure);
        bool is_shared = id[1] && strcmp(heading, column_heading(id[1], measure)) == 0;
        print_in_column(report, *id, HEADING, is_shared ? "" : heading);
    }
}

int layout_text_width(struct layout layout)
{
    int width = 0;
    for_each_column (id, layout)
        width += all_columns[*id].text_width;
    return width;
}

size_t name_column_width(const struct report *report, size_t widest, size_t others)
{
    if (!report->width)
        return MIN(widest, WIDEST_PADDING);
    size_t room = MAX(report->width, others + NARROWEST_NAME_COLUMN) - others;
    return MIN(widest, room);
}

void print_column(const struct report *report, const char *name, size_t width)
{
    SCOPED(free_guard) char *text = report->width ? text_fit(name, width) : text_inert(name);
    fprintf(report->out, "%s%*s", text, (int)(width - MIN(text_width(text), width)), "");
}

void print_last_column(const struct report *report, enum emphasis emphasis, const char *text,
                       size_t taken)
{
    size_t room = report->width ? MAX(report->width, taken + 2 + 8) - taken - 2 : SIZE_MAX;
    SCOPED(free_guard) char *fitted = text_fit(text, room);
    print_line_as(report, emphasis, "%s%s", *fitted ? "  " : "", fitted);
}

uint64_t least_weight(const struct report *report)
{
    double least = report->least_share * (double)report->query->weight;
    return MAX((uint64_t)(least + 0.5), 1);
}

bool is_worth_a_row(const struct report *report, struct weights weights)
{
    return (report->brief ? weights.self : weights.total) >= least_weight(report);
}

bool is_past_limit(const struct report *report, size_t rows)
{
    return report->row_limit && rows >= report->row_limit;
}

void print_left_out(const struct report *report, size_t shown, size_t all, const char *noun)
{
    const char *hint =
        is_past_limit(report, shown) ? ": --limit shows more" : ": --min 0 shows all";
    if (shown < all)
        print_line_as(report, FAINT, "%s more %s%s%s.", format_count(all - shown).text, noun,
                      plural(all - shown), report->brief ? "" : hint);
}
