// The answer, for where a table of functions or a whole tree is none.
#pragma once

#include "profile/live/tally.h"
#include "report/report.h"

/** Prints the heaviest path of the program's own code under the report's filter, if there is one.
 */
void print_own_path(const struct report *report);

// For a summary. These run the report's query anew.

/**
 * Likewise, if the self time is spread thin, or is a library's. Returns whether the hottest
 * function is a library's, and there was such a path.
 */
bool summarise_own_path(const struct report *report, const struct tally *tally);
/** The longest waits, with the program's own functions that they were in. */
void summarise_waits(const struct report *report, const struct tally *tally);

/** Who allocated, and what was never freed. It runs the report's query anew. */
void summarise_heap(const struct report *report, const struct tally *tally);
