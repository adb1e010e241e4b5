// Turns the kernel's refusals of perf events into their cause and the next step.
#pragma once

#include "base/error.h"
#include "perf/open/event_kind.h"
#include "perf/open/plan.h"
#include "source/system/permissions.h"

/** Whether this errno of attr_probe() bars every event, and not just the one that was tried. */
bool refusal_is_total(int number);

/** For the errno of attr_probe(). */
MUST_CHECK struct error *refusal_of_perf(const struct permissions *permissions,
                                         const struct event_kind *event_kind, int number);
MUST_CHECK struct error *refusal_of_rate(const struct permissions *permissions, unsigned hz);
/** For the errno of a CPU-wide event; EACCES where the settings show that it isn't worth trying. */
MUST_CHECK struct error *refusal_of_cpus(const struct permissions *permissions, int number);
/** Its `number` is ENOBUFS. */
MUST_CHECK struct error *refusal_of_plan(const struct plan_input *input, const struct plan *plan,
                                         enum plan_result result);
