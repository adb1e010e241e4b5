// The lines that say how far to trust a profile, for the views, the summary and `sps info`.
#pragma once

#include "report/report.h"

enum {
    BRIEF_WARNINGS = 4
};

void print_warnings(const struct report *report, const struct profile *profile,
                    const struct sample_counts *counts, size_t limit);
/** The samples, their stacks, and the first few warnings. */
void print_quality(const struct report *report, const struct sample_counts *counts);
