// Profiles that have counts and no times: imported folded stacks. See MEASURE_COUNTS.
#pragma once

#include "base/units.h"
#include "profile/profile.h"

/** Exact, with a point only if it needs one: "1234.5". Where there are times, just `weight`. */
struct short_text format_exact_count(const struct profile *profile, uint64_t weight);
/** For a table: "1,234", "12.35". */
struct short_text format_rounded_count(const struct profile *profile, uint64_t weight);

/** If just one profile has times, it loses them. Afterwards a weight means the same in both. */
void profiles_count_alike(struct profile *a, struct profile *b);
