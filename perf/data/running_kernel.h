// Tells whether a stored recording's kernel addresses still mean the same.
#pragma once

#include "base/build_id.h"

/** `text_avma` is where `_text` was, which each boot chooses anew. `build_id` may be NULL. */
bool is_running_kernel(uint64_t text_avma, const struct build_id *build_id);
