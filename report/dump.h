// A dump, as text or as JSON.
#pragma once

#include "profile/dump.h"
#include "report/report.h"

/** The report's query is of the dump's profile. It has been run, and its filter shapes the stacks.
 */
void report_dump(const struct report *report, const struct dump *dump);
