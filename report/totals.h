// What a program has used in all: its time, switches, faults and memory, and each event's count.
#pragma once

#include "profile/profile.h"

// Each gives "" where nothing is known. The caller frees it.

char *describe_usage(const struct profile_facts *facts);
/** `weights` is by measure. With the ratios, and the hardware counters that only counted. */
char *describe_event_totals(const struct profile *profile, const uint64_t *weights);
