// Turns what a file of version 1 holds into the model. Only the reader knows of this.
#pragma once

#include "profile/file/format.h"

/** The facts that told what a profile measured. */
struct version1_facts {
    uint64_t event, unit, hz, weight_per_count, has_wall_time, is_trace;
};

/**
 * Before rows go into the profile: gives samples their measures, and keeps those facts. Each row
 * has TABLE_MAX_COLUMNS cells. Refuses a fact that is out of range.
 */
bool version1_adapt_rows(struct version1_facts *facts, struct profile *profile, enum table_id table,
                         union cell *rows, size_t count);
/** After the last chunk: works out the rows and columns that version 1 lacks. */
void version1_migrate(const struct version1_facts *facts, struct profile *profile);
