// Chooses the source that samples running processes: perf events, or else ptrace.
#pragma once

#include <sys/resource.h>

#include <sys/types.h>

#include "source/live/options.h"
#include "source/source.h"

/**
 * Optional, and best called at once. The machine's first event waits for an RCU grace period. It
 * waits for two if it misses the clock tick that starts one for our own exec. It blocks, because
 * to start a thread takes as long as all the work that could go on meanwhile.
 */
void live_warm_up(enum live_method method);

/**
 * Follows the targets, and the threads and children that they start later. For a target that
 * already runs, the first events tell the threads and mappings that it has.
 */
MUST_CHECK struct error *live_open(const struct live_options *options, struct source **ret);

/** Whether the kernel can copy that much of a stack. 0 passes. */
MUST_CHECK struct error *live_check_stack_bytes(size_t bytes);

/**
 * What to tell the user before a timer this fast is opened, or NULL. A timer interrupt that
 * outlasts its period leaves the CPU no time for anything else.
 */
const char *live_rate_warning(enum live_method method, const char *event, unsigned hz);

/**
 * wait4() with WNOHANG, for the launched child. Wait for it in no other way, nor
 * for any child, while the source runs: that would take stops away from a tracer. The source's
 * `fd` becomes readable several times a second, and at once when its last target has exited.
 */
pid_t live_wait(struct source *source, pid_t child, int *status_ret, struct rusage *usage_ret);
