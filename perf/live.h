// The sources that sample running processes: with perf_event_open(), or with ptrace().
#pragma once

#include <sys/types.h>

#include "perf/open/plan.h"
#include "source/source.h"

enum live_target {
    LIVE_LAUNCHED,  // one child that waits before its exec, where sampling begins
    LIVE_PROCESSES, // every thread of each process
    LIVE_THREADS,   // only these threads
    LIVE_MACHINE,   // whatever runs; it takes no ids
};

enum live_method {
    LIVE_ANY, // perf events, and ptrace where those are refused
    LIVE_PERF,
    LIVE_PTRACE,
};

struct live_options {
    enum live_method method;
    enum live_target target;
    enum plan_kind plan;
    const pid_t *ids;
    size_t id_count;
    /** What to count, by a name in perf/open/counter.h. NULL for cpu-clock. */
    const char *event;
    unsigned hz;
    /** 0 for the most that the rings allow. */
    size_t stack_bytes;
    /** Follow mappings and threads from the start, but take no sample before live_resume(). */
    bool paused;
    /** Deliver EVENT_SWITCH while sampling, beginning with each running target's state. */
    bool switches;
};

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

void live_resume(struct source *source);

/**
 * waitpid(child, status_ret, WNOHANG), for the launched child. Wait for it in no other way, nor
 * for any child, while the source runs: that would take stops away from a tracer. The source's
 * `fd` becomes readable several times a second, and at once when its last target has exited.
 */
pid_t live_wait(struct source *source, pid_t child, int *status_ret);
