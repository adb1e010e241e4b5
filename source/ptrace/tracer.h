// The live source that samples with ptrace(), for where perf events are refused. Open it through
// live_open(). One thread looks at the targets between ticks, and catchers sample them at ticks.
#pragma once

#include "source/live/request.h"

/** `reason` is why perf events are not used, or NULL if that is the user's choice. */
MUST_CHECK struct error *tracer_open(const struct live_request *request, const char *reason,
                                     struct source **ret);
