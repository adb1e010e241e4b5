// How far to trust a trace, in words.
#pragma once

#include "base/error.h"
#include "profile/query/sample_counts.h"
#include "profile/query/warnings.h"

/** Such as "24 ns a call; 3 missing exits repaired". The caller frees it. */
char *describe_probes(const struct profile *profile);

void warn_of_probes(struct warnings *warnings, const struct profile *profile,
                    const struct sample_counts *counts);
MUST_CHECK struct error *explain_no_calls(const struct profile *profile);
