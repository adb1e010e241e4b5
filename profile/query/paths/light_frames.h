// The frames under which a top-down tree has nothing to show. Finding them takes two passes over
// the stacks, and spares most of those the search for their path.
#pragma once

#include "profile/query/names/names.h"
#include "profile/query/paths/places.h"

/**
 * By frame id: whether one of its names is on less than `share` of all of `measure`, so that every
 * path through it is lighter than that. The caller frees it.
 */
bool *find_light_frames(const struct frame_places *places, const struct names *names,
                        measure_id measure, double share);
