// What the profiler itself has cost.
#pragma once

#include "profile/profile.h"

void note_own_usage(struct profile_facts *facts);
