// Views add and subtract times and weights freely, so a profile from a file has to leave them room.
#pragma once

#include "profile/profile.h"

/** Whether every time, and the sums of weights and of calls are below 2^63. */
bool profile_is_within_bounds(const struct profile *profile);
