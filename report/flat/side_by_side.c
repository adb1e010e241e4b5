#include "report/flat/side_by_side.h"

#include "base/text.h"
#include "report/table.h"

enum {
    SHARE_WIDTH = 8,
    LEAST_AMOUNT_WIDTH = 12
};

#define for_each_further(column, side)                                                             \
    vector_for_each (column, &(side)->columns)                                                     \
        if ((column) != (side)->columns.items)

void side_by_side_init(struct side_by_side *side, const struct report *report)
{
    *side = (struct side_by_side){ .report = report };
    if (!report->brief)
        event_columns_init(&side->columns, report->query);
    if (side->columns.count)
        ratios_find(report->query->profile, &side->ratios);
}

void side_by_side_deinit(struct side_by_side *side)
{
    event_columns_deinit(&side->columns);
    vector_deinit(&side->ratios);
}

void side_by_side_add_rows(const struct side_by_side *side, struct hotspots *hotspots)
{
    for (name_id name = 1; side->columns.count && name < side->report->query->names.all.count;
         name++) {
        uint64_t further = 0;
        for_each_further(column, side) further |= event_weights(column, name).total;
        if (further && !event_weights(side->columns.items, name).total)
            vector_push(hotspots, { .name = name });
    }
}

bool side_by_side_wants_row(const struct side_by_side *side, name_id name)
{
    for_each_further(column, side)
    {
        struct weights weights = event_weights(column, name);
        if (weights.total && share_of(weights.self, column->weight) >= side->report->least_share)
            return true;
    }
    return false;
}

static int amount_width(const struct event_column *column)
{
    return MAX((int)(text_width(column->measure.name) + strlen("  Self ")) - SHARE_WIDTH,
               LEAST_AMOUNT_WIDTH);
}

static int ratio_width(const struct ratio *ratio)
{
    return (int)(strlen("  /") + text_width(ratio->name) + strlen(ratio->per));
}

size_t side_by_side_width(const struct side_by_side *side)
{
    int width = 0;
    for_each_further(column, side) width += SHARE_WIDTH + amount_width(column);
    vector_for_each (ratio, &side->ratios)
        width += ratio_width(ratio);
    return (size_t)width;
}

void side_by_side_print_headings(const struct side_by_side *side)
{
    for_each_further(column, side)
    {
        SCOPED(free_guard) char *heading = xasprintf("Self %s", column->measure.name);
        print_as(side->report, HEADING, "%*s", SHARE_WIDTH + amount_width(column), heading);
    }
    vector_for_each (ratio, &side->ratios)
        print_as(side->report, HEADING, "  %s/%s", ratio->name, ratio->per);
}

static bool ratio_at(const struct side_by_side *side, const struct ratio *ratio, name_id name,
                     double *ret)
{
    uint64_t amounts[PROFILE_MAX_MEASURES] = { 0 };
    vector_for_each (column, &side->columns)
        amounts[column->measure.id] = event_weights(column, name).self;
    return ratio_value(ratio, amounts, ret);
}

void side_by_side_print_cells(const struct side_by_side *side, name_id name)
{
    for_each_further(column, side)
    {
        uint64_t self = event_weights(column, name).self;
        print_as(side->report, self ? PLAIN : FAINT, "%*s%*s", SHARE_WIDTH,
                 self ? format_percent(self, column->weight).text : ".", amount_width(column),
                 self ? format_weight(&column->measure, self).text : ".");
    }
    vector_for_each (ratio, &side->ratios) {
        double value;
        if (ratio_at(side, ratio, name, &value))
            print_as(side->report, PLAIN, "%*.2f", ratio_width(ratio), value);
        else
            print_as(side->report, FAINT, "%*s", ratio_width(ratio), ".");
    }
}

void side_by_side_put(const struct side_by_side *side, yajl_gen json, name_id name)
{
    if (!side->columns.count)
        return;
    json_text(json, "measures");
    yajl_gen_map_open(json);
    vector_for_each (column, &side->columns) {
        json_text(json, column->measure.name);
        yajl_gen_map_open(json);
        json_put_count(json, "self", event_weights(column, name).self);
        json_put_count(json, "total", event_weights(column, name).total);
        yajl_gen_map_close(json);
    }
    yajl_gen_map_close(json);
    json_text(json, "ratios");
    yajl_gen_map_open(json);
    vector_for_each (ratio, &side->ratios) {
        double value;
        if (!ratio_at(side, ratio, name, &value))
            continue;
        SCOPED(free_guard) char *key = xasprintf("%s/%s", ratio->name, ratio->per);
        json_text(json, key);
        yajl_gen_double(json, value);
    }
    yajl_gen_map_close(json);
}
