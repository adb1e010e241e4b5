// Counts what a source has missed, and marks when that was.
#pragma once

#include "record/time/timeline.h"
#include "source/event.h"

/** For EVENT_LOST. */
void count_loss(const struct timeline *timeline, const struct event *event, measure_id measure);
/** For EVENT_THROTTLE. */
void count_throttle(const struct timeline *timeline, const struct event *event);
