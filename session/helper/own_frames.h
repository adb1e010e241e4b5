// Takes libsps out of the profile of a program that profiles itself.
#pragma once

#include "profile/profile.h"

/** Drops the samples within libsps, and the frame of sps_sample_until() from the others. */
void drop_own_frames(struct profile *profile);
