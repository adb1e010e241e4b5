// The single calls of a trace, in order of time.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/query/call_walk.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    START_WIDTH = 14,
    /** Deeper calls start again from the left, behind their depth. */
    MOST_LEVELS = 20
};

static const struct layout layout = { { COLUMN_TOTAL_TIME, COLUMN_SELF_TIME, COLUMN_TID } };

static int compare_starts(const void *left, const void *right)
{
    const struct single_call *a = &((const struct call_event *)left)->call;
    const struct single_call *b = &((const struct call_event *)right)->call;
    return COMPARE(a->start, b->start) ?: COMPARE(a->thread, b->thread);
}

static void print_call(const struct report *report, const struct call_event *event)
{
    const struct query *query = report->query;
    const struct single_call *call = &event->call;
    fprintf(report->out, "%*" PRIu64 ".%09" PRIu64, START_WIDTH - 10, call->start / NS_PER_SECOND,
            call->start % NS_PER_SECOND);
    print_figures(report, layout,
                  (struct figures){ { call->self, call->duration },
                                    .thread = &query->profile->threads.items[call->thread] });
    fputs("  ", report->out);
    int indent = call->depth < MOST_LEVELS ? 0 : fprintf(report->out, "(%u) ", call->depth);
    indent += fprintf(report->out, "%*s", 2 * (int)(call->depth % MOST_LEVELS), "");
    int taken = START_WIDTH + layout_text_width(layout) + 2 + indent;
    size_t room = name_column_width(report, SIZE_MAX, (size_t)taken);
    SCOPED(free_guard)
    char *name = text_fit(name_text(&query->names, query->paths.items[event->path].name),
                          report->width ? room : SIZE_MAX);
    fputs(name, report->out);
    print_line_as(report, FAINT, "%s%s", call->is_inherited ? "  (continued)" : "",
                  call->is_repaired ? "  (no exit)" : "");
}

static void write_calls(const struct report *report, const struct call_events *events)
{
    const struct query *query = report->query;
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    vector_for_each (event, events) {
        const struct single_call *call = &event->call;
        if (call->duration < least_weight(report) || ferror(report->out))
            continue;
        json_row_begin(&table);
        json_put_function(&table, query->paths.items[event->path].name, 0);
        json_put_count(table.json, "tid", query->profile->threads.items[call->thread].tid);
        json_put_count(table.json, "depth", call->depth);
        json_put_count(table.json, "start", call->start);
        json_put_count(table.json, "end", call->end);
        json_put_weight(&table, "self", call->self);
        json_put_weight(&table, "total", call->duration);
        json_row_end(&table);
    }
}

void report_sequence(const struct report *report)
{
    SCOPED(vector_guard) struct call_events events = { 0 };
    uint64_t all = query_longest_calls(report->query, report->row_limit ?: SIZE_MAX, &events);
    vector_sort(&events, compare_starts);
    if (report->json) {
        write_calls(report, &events);
        return;
    }
    print_as(report, HEADING, "%*s", START_WIDTH, "Start (s)");
    print_headings(report, layout);
    print_line_as(report, HEADING, "  Call");
    uint64_t shown = 0;
    vector_for_each (event, &events) {
        if (event->call.duration < least_weight(report) || ferror(report->out))
            continue;
        print_call(report, event);
        shown++;
    }
    if (shown < all)
        print_line_as(report, FAINT,
                      "%s shorter call%s: zoom in with --time or --focus; --min 0 shows all.",
                      format_count(all - shown).text, plural(all - shown));
}
