// Keeps sps from staying stopped while its target depends on it. A traced thread waits for its
// tracer at each signal, and a probe waits for room: a stopped sps would freeze them.
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/error.h"

/** A zeroed one is off. */
struct watchdog {
    timer_t timer;
    bool is_on;
};

/**
 * `shares_job`: the target is a child in our process group. On a terminal the watchdog then stays
 * off, so that Ctrl-Z and `fg` work on both. For any other target, Ctrl-Z does nothing from now on.
 */
MUST_CHECK struct error *watchdog_init(struct watchdog *watchdog, bool shares_job);
void watchdog_deinit(struct watchdog *watchdog);

/** Unless this is called again within a fifth of a second, sps gets SIGCONT. */
void watchdog_feed(const struct watchdog *watchdog);
