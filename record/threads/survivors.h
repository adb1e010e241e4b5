// The note on processes that outlive a launched program, such as a daemon that it has started.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/** `threads` has each struct thread that is still followed. */
void survivors_note(struct profile *profile, const struct map *threads);
