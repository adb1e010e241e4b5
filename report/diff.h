// What changed between two profiles, as text.
#pragma once

#include "profile/query/tables/diff.h"
#include "report/report.h"

/** `report` is on the new query. With the order BY_TOTAL, it compares totals. */
void report_diff(const struct report *report, struct diff *diff, const char *old_path,
                 const char *new_path);
/** Folded stacks that end in the old and the new count. */
void report_folded_diff(const struct report *report, struct diff *diff);
