// A trace as a measure: its self time and its calls, summed by thread, path and slice of time.
#pragma once

#include "report/page/measure.h"

/** Takes the finest tick that keeps the entries few. Over whole ticks, all sums are exact. */
void measure_add_slices(struct measure *measure, struct query *query);
