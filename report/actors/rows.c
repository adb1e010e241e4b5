#include "report/actors/rows.h"

#include "report/table.h"

enum {
    NARROWEST_COMMAND = 24
};

const struct layout weight_alone = { { COLUMN_SHARE, COLUMN_TOTAL_WEIGHT } };

bool gets_row(const struct report *report, uint64_t weight, size_t rows_before)
{
    return !is_past_limit(report, rows_before) &&
           share_of(weight, report->query->weight) >= report->least_share;
}

void print_unsampled(const struct report *report, int columns)
{
    if (!report->query->gaps.total_ns)
        return;
    print_figures(report, weight_alone,
                  (struct figures){ .weights.total = report->query->gaps.total_ns });
    fprintf(report->out, "%*s  [unsampled]\n", columns - layout_text_width(weight_alone), "");
}

void json_put_work(struct json_table *table, const struct actor *actor)
{
    const struct query *query = table->report->query;
    json_put_weight(table, "total", actor->weight);
    json_put_count(table->json, query_has_call_counts(query) ? "calls" : "samples", actor->samples);
    json_put_text(table->json, "hottest", name_text(&query->names, actor->hottest));
}

size_t room_after(const struct report *report, size_t taken)
{
    return MAX(report->width ?: USUAL_WIDTH, taken + NARROWEST_COMMAND) - taken;
}

size_t room_for_command(const struct report *report, size_t taken)
{
    return report->query->names.style.full ? SIZE_MAX : room_after(report, taken);
}
