// libdwarf can read out of bounds or divide by zero on damaged input. That must not end a
// recording.
#pragma once

#include <stdbool.h>

/**
 * Calls `work`, and returns false if it was abandoned because it faulted. What it allocated and
 * what it was changing are then lost. Faults anywhere else go to the handlers that were there.
 */
bool run_guarded(void (*work)(void *), void *argument);
