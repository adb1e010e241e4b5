// Single calls as a series: their self time and their counts, summed by thread, path and slice of
// time.
#pragma once

#include "report/page/series.h"

/** Takes the finest tick that keeps the entries few. Over whole ticks, all sums are exact. */
void series_add_slices(struct series *series, struct query *query);
