// Timing for the threads that collect events.
#pragma once

#include <stdint.h>

/** Asks the scheduler to run the calling thread soon after each wake-up. Needs no privilege. */
void pace_ask_for_short_slices(void);

/** Evenly spread from `mean` - `spread` to `mean` + `spread`, so as not to beat with the target. */
uint64_t pace_jitter(uint64_t *seed, uint64_t mean, uint64_t spread);
