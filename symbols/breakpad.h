// Breakpad's text symbols: functions, inlined calls and lines.
#pragma once

#include "base/error.h"
#include "symbols/common/source_place.h"

struct breakpad;

MUST_CHECK struct error *breakpad_open(const char *path, struct breakpad **ret);
void breakpad_destroy(struct breakpad *breakpad);

/** Says how many lines made no sense and were skipped, or gives NULL. */
MUST_CHECK struct error *breakpad_damage(const struct breakpad *breakpad);

/**
 * As symbolizer_lookup(), but appends, and its addresses count from the module's first loaded
 * segment.
 */
void breakpad_lookup(struct breakpad *breakpad, uint64_t address, uint64_t start_address,
                     struct source_places *ret);
