// A thread on each CPU that the targets use. It wakes with a tick, and samples whom it preempts.
#pragma once

#include "source/ptrace/catch.h"

#define CATCHER_NAME "sps-catch"

struct catchers;

struct catches {
    VECTOR_FIELDS(struct catch *);
};

struct catchers *catchers_create(uint64_t period_ns, size_t stack_bytes, struct stack_reach *reach);
/** Asks them to end, and returns whether all have. What was caught can still be collected. */
bool catchers_dismiss(struct catchers *catchers);
/** They must have ended. */
void catchers_destroy(struct catchers *catchers);

/** Swaps `lineup` for the previous one, and starts catchers on its CPUs. */
void catchers_line_up(struct catchers *catchers, struct lineup *lineup);
/** Appends what was caught since the last call. The caller destroys each. */
void catchers_collect(struct catchers *catchers, struct catches *catches);
/** That of the ticks on some CPU; 0 until it is known. */
int64_t catchers_tick_offset(const struct catchers *catchers);
