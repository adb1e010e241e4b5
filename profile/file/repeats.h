// A long recording forgets rows that it has stored, and stores them again if it needs them again.
#pragma once

#include "profile/profile.h"

/** Makes all references to equal strings, and to equal functions, refer to one of them. */
void profile_merge_repeats(struct profile *profile);
