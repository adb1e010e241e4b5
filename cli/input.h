// Reads the profile that a command is to show.
#pragma once

#include "profile/reader.h"

/** Like profile_load(), but warns of a missing end: folded stacks and exports have no place to. */
MUST_CHECK struct error *input_load(const char *path, struct profile **ret);
