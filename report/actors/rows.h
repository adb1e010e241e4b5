// What the tables of threads, processes, programs and cgroups share.
#pragma once

#include "profile/query/tables/activity.h"
#include "report/json_table.h"

enum {
    /** What command lines and charts are fitted to in a pipe. */
    USUAL_WIDTH = 120,
    TIME_WIDTH = 9,
    COUNT_WIDTH = 8
};

/** Each of them begins with these columns. */
extern const struct layout weight_alone;

/** Unlike a function, one that has no weight may get a row. */
bool gets_row(const struct report *report, uint64_t weight, size_t rows_before);
/** The row of the gaps, if there are any, in a table whose names come after `columns`. */
void print_unsampled(const struct report *report, int columns);
void json_put_work(struct json_table *table, const struct actor *actor);

/** The columns that a row has left. */
size_t room_after(const struct report *report, size_t taken);
/** Likewise, but with --full-names SIZE_MAX. */
size_t room_for_command(const struct report *report, size_t taken);
