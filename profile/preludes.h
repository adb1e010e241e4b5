// Between a fork and its exec, a process has a thread with its parent's name. Most do nothing.
#pragma once

#include "profile/profile.h"

/**
 * Unsets in `threads`, which is by id, those that an exec ended before they had a marker, a call,
 * or a sample of one of the `measures`. That has a bit for each.
 */
void drop_empty_preludes(const struct profile *profile, unsigned measures,
                         struct byte_vector *threads);
