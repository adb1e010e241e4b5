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

void print_share(const struct report *report, uint64_t weight)
{
    static const enum emphasis emphases[] = {
        [HEAT_NONE] = FAINT, [HEAT_LOW] = PLAIN, [HEAT_MEDIUM] = WARM, [HEAT_HIGH] = HOT
    };
    uint64_t whole = report->query->weight;
    print_as(report, emphases[heat_of(weight, whole)], "%*s", SHARE_WIDTH,
             weight ? format_percent(weight, whole).text : ".");
}

void print_weight(const struct report *report, uint64_t weight)
{
    print_as(report, weight ? PLAIN : FAINT, " %*s", WEIGHT_WIDTH - 1,
             weight ? format_weight(report->query->profile, weight).text : ".");
}

const char *weight_heading(const struct report *report)
{
    return weighs_time(report->query->profile) ? "Time" : "Count";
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

uint64_t least_weight(const struct report *report)
{
    double least = report->least_share * (double)report->query->weight;
    return MAX((uint64_t)(least + 0.5), 1);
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
