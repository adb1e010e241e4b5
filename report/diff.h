// What changed between two profiles, as text and as JSON.
#pragma once

#include "profile/query/tables/diff.h"
#include "report/report.h"

/** `report` is on the new query. With the order BY_TOTAL, it compares totals. */
void report_diff(const struct report *report, struct diff *diff, const char *old_path,
                 const char *new_path);
/** Likewise. */
void report_diff_json(const struct report *report, struct diff *diff);
/** Folded stacks that end in the old and the new count. */
void report_folded_diff(const struct report *report, struct diff *diff);

// The words of the text, for other views of a diff. The caller frees each text.

/** "+15.0%", "new" or "gone". */
struct short_text format_growth(const struct change *change);
/** Such as "In all: 2.00 s -> 2.30 s (+15.0%, margin 4.1%): more". */
char *describe_total_change(const struct diff *diff);
/** How the two programs ended, if either failed; else "". */
char *describe_endings(const struct diff *diff);
/** The last cell of a row of the table. */
char *describe_changed_function(const struct diff *diff, const struct change *change);

/** The sentences under the table: what the margins are, and what would settle an unsure change. */
struct diff_remarks {
    VECTOR_FIELDS(char *);
};

void diff_remarks_init(struct diff_remarks *remarks, const struct diff *diff,
                       const struct changes *changes);
void diff_remarks_deinit(struct diff_remarks *remarks);
