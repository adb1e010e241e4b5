// Whether the ptrace source can work here. It finds out without tracing anything.
#pragma once

#include "source/live/targets.h"
#include "source/system/permissions.h"

MUST_CHECK struct error *access_check(const struct targets *targets,
                                      const struct permissions *permissions);

/** Something else than a catcher of some sps traces the thread. */
bool access_has_other_tracer(struct thread_id thread);
/** Why the process that has these threads cannot be traced, as an errno; or 0. */
int access_refusal_of(const struct thread_ids *threads);
