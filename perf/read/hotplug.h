// A CPU-wide event can't be opened while its CPU is offline, and ends for good when it goes
// offline. This opens such events again once their CPU is back.
#pragma once

#include "perf/open/perf_events.h"

struct hotplug {
    struct perf_events *perf;
    uint64_t next_look_at;
    /** For each CPU, how long its events had run at the last look. */
    uint64_t *seen_running_ns;
};

void hotplug_init(struct hotplug *hotplug, struct perf_events *perf);
void hotplug_deinit(struct hotplug *hotplug);

/**
 * Call it from `next_look_at` on, with empty rings: it may replace them. Returns whether a CPU has
 * come back. What happened there before it had events is as good as lost, and `loss_ret` then says
 * so.
 */
bool hotplug_follow(struct hotplug *hotplug, uint64_t now, struct event *loss_ret);
