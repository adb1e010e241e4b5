// Turns the kernel's refusals into their cause and the next step.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "perf/open/counter.h"
#include "perf/open/plan.h"
#include "perf/permissions/permissions.h"

/** Whether this errno of attr_probe() bars every event, and not just the one that was tried. */
bool refusal_is_total(int number);

/** For the errno of attr_probe(). */
MUST_CHECK struct error *refusal_of_perf(const struct permissions *permissions,
                                         const struct counter *counter, int number);
/** For the errno of opening an event on `tid`, after the probe has passed. */
MUST_CHECK struct error *refusal_of_target(pid_t tid, int number);
/** For the errno of PTRACE_SEIZE. */
MUST_CHECK struct error *refusal_of_ptrace(const struct permissions *permissions, pid_t tid,
                                           int number);
MUST_CHECK struct error *refusal_of_rate(const struct permissions *permissions, unsigned hz);
/** For the errno of a CPU-wide event; EACCES where the settings show that it isn't worth trying. */
MUST_CHECK struct error *refusal_of_cpus(const struct permissions *permissions, int number);
/** Its `number` is ENOBUFS. */
MUST_CHECK struct error *refusal_of_plan(const struct plan_input *input, const struct plan *plan,
                                         enum plan_result result);
