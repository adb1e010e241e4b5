// What the profiler itself has cost.
#pragma once

#include "profile/profile.h"

void note_own_usage(struct profile_facts *facts);
/** The CPU time of the children that have been waited for, and of theirs. */
uint64_t reaped_cpu_ns(void);
