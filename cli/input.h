// The profile that a command is to show.
#pragma once

#include "profile/file/reader.h"

/** For output that has no header to say so in, as folded stacks and exports. */
void input_warn_if_unfinished(const char *path, const struct profile *profile);
