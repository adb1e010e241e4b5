// What a summary adds where its table of functions is not the answer.
#pragma once

#include "profile/live/tally.h"
#include "report/report.h"

// Both run the report's query anew.

/**
 * If the self time is spread thin, or is a library's, it prints the heaviest path of the program's
 * own code. Returns whether the hottest function is a library's, and there was such a path.
 */
bool print_own_path(const struct report *report, const struct tally *tally);
/** The longest waits, with the program's own functions that they were in. */
void print_waits(const struct report *report, const struct tally *tally);
