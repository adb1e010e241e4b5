// What trap.c asks of the file for an architecture.
#pragma once

#include "perf/trap.h"

struct trapped_call {
    const char *name;
    /** The kernel sees to that. The rest is then not known. */
    bool will_restart;
    int64_t result;
    uint64_t arguments[3];
};

/** The call that the thread is returning from, if that is known for sure. */
bool trap_find_call(const struct trap *trap, int signal, struct trap_history *history,
                    struct trapped_call *ret);
/** Has the call made again; or fail with EINTR after all, if a signal handler runs first. */
void trap_repeat_unless_handled(const struct trap *trap, struct trap_history *history);
