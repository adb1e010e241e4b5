// The flat view's columns for further events and their ratios. All do nothing where there is none.
#pragma once

#include "profile/query/tables/events.h"
#include "report/json_table.h"

struct side_by_side {
    const struct report *report;
    struct event_columns columns;
    struct ratios ratios;
};

void side_by_side_init(struct side_by_side *side, const struct report *report);
void side_by_side_deinit(struct side_by_side *side);

/** Appends the functions that only further events have. */
void side_by_side_add_rows(const struct side_by_side *side, struct hotspots *hotspots);
/** Whether a further event has enough there for a row. */
bool side_by_side_wants_row(const struct side_by_side *side, name_id name);

size_t side_by_side_width(const struct side_by_side *side);
void side_by_side_print_headings(const struct side_by_side *side);
void side_by_side_print_cells(const struct side_by_side *side, name_id name);
/** "measures" and "ratios", for the row that has begun. */
void side_by_side_put(const struct side_by_side *side, yajl_gen json, name_id name);
