// Tells a profile what its sources measure.
#pragma once

#include "profile/profile.h"
#include "source/source.h"

/** Sets the main measure, and the facts about the first source. */
void describe_source(struct profile *profile, const struct source *source);
/**
 * Adds those of further sources, further events and the heap. With `wall` it leaves room for wall
 * time. `ids_ret` is by `further` of the first source's events.
 */
MUST_CHECK struct error *add_measures(struct profile *profile, struct source *first, bool wall,
                                      measure_id ids_ret[1 + MAX_FURTHER_EVENTS]);
/** NULL unless the heap is sampled. */
const struct source *find_heap_source(const struct source *first);
