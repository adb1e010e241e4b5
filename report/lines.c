// The hottest source lines.
#include "profile/query/code/lines.h"
#include "base/text.h"
#include "report/table.h"

void report_lines(const struct report *report)
{
    const struct query *query = report->query;
    SCOPED(vector_guard) struct hot_lines lines = { 0 };
    query_lines(report->query, &lines);
    size_t shown = 0, widest = strlen("Function");
    for (; shown < lines.count && !is_past_limit(report, shown); shown++) {
        if (lines.items[shown].self < least_weight(report))
            break;
        widest = MAX(widest, text_width(name_text(&query->names, lines.items[shown].name)));
    }
    static const struct layout layout = { { COLUMN_SELF_SHARE, COLUMN_SELF_WEIGHT } };
    size_t numbers = (size_t)layout_text_width(layout) + 4;
    size_t width = name_column_width(report, widest, numbers + report->width * 2 / 5);

    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Line", (int)width, "Function");
    bool any_line = false;
    for (size_t i = 0; i < shown; i++) {
        const struct hot_line *line = &lines.items[i];
        print_figures(report, layout, (struct figures){ .weights.self = line->self });
        fputs("  ", report->out);
        print_column(report, name_text(&query->names, line->name), width);
        if (line->line)
            print_line_as(report, PLAIN, "  %s:%u", profile_string(query->profile, line->file),
                          line->line);
        else
            print_line_as(report, FAINT, "  (no line)");
        any_line |= line->line > 0;
    }
    print_left_out(report, shown, lines.count, "line");
    if (!profile_has_times(query->profile))
        print_line_as(report, PLAIN, "Folded stacks have no lines.");
    else if (!any_line)
        print_line_as(
            report, PLAIN,
            "This code has no line tables: build it with -g, or install its debug files.");
}
