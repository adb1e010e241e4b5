// From what a user typed to a function, or to the reason why there is none.
#pragma once

#include "profile/query/query.h"

/**
 * Finds a sampled function by its name as shown, or in full, or by the end of it ("push" for
 * "Stack::push"), or in another letter case. The error's advice has the nearest names.
 */
MUST_CHECK struct error *query_find_function(struct query *query, const char *typed, name_id *ret);

MUST_CHECK struct error *explain_no_cgroups(void);
/** Fails if the filter asks for what the profile did not record. */
MUST_CHECK struct error *check_filter(const struct profile *profile, const struct filter *filter);
/**
 * Whether to show wall time unasked, because the profile has only waits. Unless the output is for
 * a tool that expects CPU time, a few samples beside them make no difference.
 */
bool opens_on_waits(const struct profile *profile, const struct filter *filter, bool is_for_tool);
/** Why the last run kept no sample. */
MUST_CHECK struct error *query_explain_emptiness(struct query *query);
/** No filter can find anything in it. Then that explanation says if it is unfinished. */
bool profile_is_empty(const struct profile *profile);
