// The sums of calls within some times, worked out again from the single calls.
//
// A call counts where it starts within those times, and then with its whole duration.
#pragma once

#include "profile/query/spans.h"

/** Replaces the content of `ret`. Each of the `times` has an end. */
void clip_calls(const struct profile *profile, const struct span_cover *times,
                struct call_sums *ret);
