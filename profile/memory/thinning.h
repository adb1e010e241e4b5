// Replaces many samples by a fair choice of them, which has the weight of all.
#pragma once

#include "profile/profile.h"

/**
 * Thins the first `count` samples to about `target`, and returns how many of them are left. The
 * total of each measure and state stays exact, and so does each sample's expected weight. Only
 * neighbours are merged, so a long stretch of time keeps nearly its own total too. Each thread
 * keeps its own totals, except the lightest where there are too many threads for that.
 */
size_t thin_samples(struct samples *samples, size_t count, size_t target);

/**
 * Likewise, until their stacks take about `rows` rows of `stacks`, callers included. Samples that
 * need no more than that stay as they are.
 */
size_t thin_to_stacks(struct samples *samples, size_t count, const struct profile_stacks *stacks,
                      size_t rows);

/** Like thin_samples(), for waits. */
void thin_waits(struct profile_waits *waits, size_t count, size_t target);
