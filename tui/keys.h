// The keys that mean the same on every screen.
#pragma once

#include "tui/screen.h"

/** Ends with an empty entry. */
extern const struct binding general_keys[];

struct short_text format_key(int key);
