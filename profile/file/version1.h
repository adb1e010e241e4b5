// Turns what a file of version 1 holds into the model. Only the reader knows of this.
#pragma once

#include "profile/file/format.h"

/** The facts that told what a profile measured. */
struct version1_facts {
    uint64_t event, unit, hz, weight_per_count, has_wall_time, is_trace;
};

/** Keeps a row of facts if it is one of those. Refuses one that is out of range. */
bool version1_put_fact(struct version1_facts *facts, const struct profile *profile,
                       const union cell *row);
/** After the last chunk: works out the rows and columns that version 1 lacks. */
void version1_migrate(const struct version1_facts *facts, struct profile *profile);
