// The hottest source lines.
#include "profile/query/code/lines.h"
#include "base/text.h"
#include "report/json_table.h"
#include "report/table.h"

static const struct layout by_self = { { COLUMN_SELF_SHARE, COLUMN_SELF_WEIGHT,
                                         COLUMN_TOTAL_SHARE } };
static const struct layout by_total = { { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT,
                                          COLUMN_SELF_SHARE } };

static void write_lines(const struct report *report, const struct hot_lines *lines)
{
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    vector_for_each (line, lines) {
        json_row_begin(&table);
        json_put_function(&table, line->name, line->file);
        json_put_count(table.json, "line", line->line);
        json_put_weight(&table, "self", line->weights.self);
        json_put_weight(&table, "total", line->weights.total);
        if (line->wait)
            json_put_text(table.json, "wait", name_text(&report->query->names, line->wait));
        json_row_end(&table);
    }
}

/** A terminal that has no room for the whole path gets its last part. */
static void print_place(const struct report *report, const struct hot_line *line, size_t taken)
{
    const struct query *query = report->query;
    if (!line->line) {
        print_line_as(report, FAINT, "  (no line)");
        return;
    }
    const char *path = profile_string(query->profile, line->file);
    SCOPED(free_guard) char *rest = xasprintf(":%u", line->line);
    if (line->wait)
        text_append(&rest, "  ", "%s", name_text(&query->names, line->wait));
    bool fits = !report->width || taken + 2 + text_width(path) + text_width(rest) <= report->width;
    print_line_as(report, PLAIN, "  %s%s", fits ? path : basename(path), rest);
}

static void print_lines(const struct report *report, const struct hot_lines *lines)
{
    const struct names *names = &report->query->names;
    size_t widest = strlen("Function");
    vector_for_each (line, lines)
        widest = MAX(widest, text_width(name_text(names, line->name)));
    struct layout layout = report->order == BY_TOTAL ? by_total : by_self;
    size_t numbers = (size_t)layout_text_width(layout) + 2;
    size_t width = name_column_width(report, widest, numbers + 2 + report->width / 3);

    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Line", (int)width, "Function");
    vector_for_each (line, lines) {
        print_figures(report, layout, (struct figures){ .weights = line->weights });
        fputs("  ", report->out);
        print_column(report, name_text(names, line->name), width);
        print_place(report, line, numbers + width);
    }
}

void report_lines(const struct report *report)
{
    SCOPED(vector_guard) struct hot_lines lines = { 0 };
    query_lines(report->query, report->order, &lines);
    size_t all = lines.count;
    bool any_line = false;
    vector_for_each (line, &lines)
        any_line |= line->line > 0;
    keep_shown_rows(report, &lines);
    if (report->json) {
        write_lines(report, &lines);
        return;
    }
    print_lines(report, &lines);
    print_left_out(report, lines.count, all, "line");
    if (!profile_has_times(report->query->profile))
        print_line_as(report, PLAIN, "Folded stacks have no lines.");
    else if (!any_line)
        print_line_as(
            report, PLAIN,
            "This code has no line tables: build it with -g, or install its debug files.");
}
