// Whether the ptrace source can work here. It finds out without tracing anything.
#pragma once

#include "perf/permissions/permissions.h"
#include "source/targets.h"

MUST_CHECK struct error *access_check(const struct targets *targets,
                                      const struct permissions *permissions);

/** Something else than a catcher of some sps traces the thread. */
bool access_has_other_tracer(struct thread_id thread);
