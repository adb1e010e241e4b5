// Hands each event to the parts of the recorder that it concerns, in step with the pauses.
#pragma once

#include "record/parts.h"

/** Reads what the sources have, and brings the recorder's time up to the end of that. */
MUST_CHECK struct error *dispatch_batch(struct recorder *recorder);
/** Those that are due by `time`. */
void apply_pause_changes(struct recorder *recorder, uint64_t time);
