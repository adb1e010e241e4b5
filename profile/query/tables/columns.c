#include "profile/query/tables/columns.h"

#include <inttypes.h>
#include <stdio.h>

#define NO_ORDER HOTSPOT_ORDER_COUNT

static uint64_t self_of(const struct figures *row)
{
    return row->weights.self;
}

static uint64_t margin_of(const struct figures *row)
{
    return row->margin;
}

static uint64_t total_of(const struct figures *row)
{
    return row->weights.total;
}

static uint64_t calls_of(const struct figures *row)
{
    return row->calls.calls;
}

static uint64_t mean_of(const struct figures *row)
{
    return call_mean(row->calls);
}

static uint64_t longest_of(const struct figures *row)
{
    return row->calls.longest;
}

static uint64_t samples_of(const struct figures *row)
{
    return row->samples;
}

static uint64_t pid_of(const struct figures *row)
{
    return row->thread->pid;
}

static uint64_t tid_of(const struct figures *row)
{
    return row->thread->tid;
}

const struct column all_columns[COLUMN_COUNT] = {
    [COLUMN_SELF_SHARE] = { "Self", 7, 7, self_of, AS_SHARE, BY_SELF },
    [COLUMN_SELF_WEIGHT] = { NULL, 10, 9, self_of, AS_WEIGHT, NO_ORDER },
    [COLUMN_SELF_MARGIN] = { "+/-", 10, 9, margin_of, AS_WEIGHT, NO_ORDER },
    [COLUMN_SELF_TIME] = { "Self", 9, 9, self_of, AS_DURATION, BY_SELF },
    [COLUMN_TOTAL_SHARE] = { "Total", 7, 7, total_of, AS_SHARE, BY_TOTAL },
    [COLUMN_TOTAL_WEIGHT] = { NULL, 10, 9, total_of, AS_WEIGHT, NO_ORDER },
    [COLUMN_TOTAL_TIME] = { "Total", 9, 9, total_of, AS_DURATION, BY_TOTAL },
    [COLUMN_SHARE] = { "Share", 7, 7, total_of, AS_SHARE, BY_TOTAL },
    [COLUMN_CALLS] = { "Calls", 13, 12, calls_of, AS_COUNT, BY_CALLS },
    [COLUMN_MEAN] = { "Mean", 9, 9, mean_of, AS_DURATION, BY_MEAN },
    [COLUMN_LONGEST] = { "Longest", 9, 9, longest_of, AS_DURATION, BY_LONGEST },
    [COLUMN_SAMPLES] = { NULL, 12, 12, samples_of, AS_SAMPLES, NO_ORDER },
    [COLUMN_PID] = { "PID", 8, 9, pid_of, AS_ID, NO_ORDER },
    [COLUMN_TID] = { "TID", 8, 8, tid_of, AS_ID, NO_ORDER },
};

static const struct cell empty_cell = { { "." }, HEAT_NONE };

const char *column_heading(enum column_id id, const struct measure *measure)
{
    return all_columns[id].heading
               ?: all_columns[id].notation == AS_WEIGHT ? measure->heading
                                                        : measure->noun_heading;
}

struct cell share_cell(uint64_t part, uint64_t whole)
{
    double share = share_of(part, whole);
    enum heat heat = share >= 0.15 ? HEAT_HIGH : share >= 0.03 ? HEAT_MEDIUM : HEAT_LOW;
    return part ? (struct cell){ format_percent(part, whole), heat } : empty_cell;
}

struct cell column_cell(enum column_id id, const struct query *query, uint64_t figure)
{
    struct cell cell = { .heat = HEAT_LOW };
    switch (all_columns[id].notation) {
    case AS_SHARE:
        return share_cell(figure, query->weight);
    case AS_WEIGHT:
        cell.text = format_weight(&query->measure, figure);
        break;
    case AS_DURATION:
        cell.text = format_duration(figure);
        break;
    case AS_COUNT:
        cell.text = format_count(figure);
        break;
    case AS_SAMPLES:
        cell.text = format_count(figure);
        return cell;
    case AS_ID:
        snprintf(cell.text.text, sizeof cell.text.text, "%" PRIu64, figure);
        return cell;
    }
    return figure ? cell : empty_cell;
}

const struct column *column_sorted_by(enum hotspot_order order)
{
    for (enum column_id id = NO_COLUMN + 1; id < COLUMN_COUNT; id++)
        if (all_columns[id].order == order)
            return &all_columns[id];
    return NULL;
}
