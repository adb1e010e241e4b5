// Timing for the threads that collect events.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/** The shorter, the sooner a thread runs among many, and the sooner it loses its CPU again. */
#define SHORTEST_SLICE_NS (100 * NS_PER_US)
#define SHORT_SLICE_NS (300 * NS_PER_US)
/** Just below what the kernel gives other threads on one CPU. */
#define AMPLE_SLICE_NS (650 * NS_PER_US)

/** Asks the scheduler to run the calling thread soon after each wake-up. Needs no privilege. */
void pace_ask_for_slices(uint64_t ns);
/** Gets it as much of a busy CPU as the user may take, unless the user has asked for less. */
void pace_ask_for_priority(void);
/**
 * Waits for its CPU behind other threads, for some milliseconds. Since Linux 6.6 the scheduler then
 * owes it that time, even after a sleep, and lets its wake-ups preempt until that is used up.
 */
void pace_save_up(void);

/** Binds it to one CPU, and to those of the first thread again. */
bool pace_move_to_cpu(uint32_t cpu);
void pace_move_back(void);

/** Of the scheduler's clock ticks. */
uint64_t tick_length(void);

/** Evenly spread from `mean` - `spread` to `mean` + `spread`, so as not to beat with the target. */
uint64_t pace_jitter(uint64_t *seed, uint64_t mean, uint64_t spread);
