#include "perf/read/hotplug.h"

#include "base/alloc.h"
#include "base/clock.h"

#define LOOK_INTERVAL_NS (200 * NS_PER_MS)

void hotplug_init(struct hotplug *hotplug, struct perf_events *perf)
{
    *hotplug = (struct hotplug){
        .perf = perf,
        .next_look_at = clock_now() + LOOK_INTERVAL_NS,
        .seen_running_ns = xcalloc(perf->cpu_count, sizeof *hotplug->seen_running_ns),
    };
}

void hotplug_deinit(struct hotplug *hotplug)
{
    free(hotplug->seen_running_ns);
}

bool hotplug_follow(struct hotplug *hotplug, uint64_t now, struct event *loss_ret)
{
    bool has_reopened = false;
    for (size_t i = 0; i < hotplug->perf->cpu_count; i++) {
        uint64_t running_ns = perf_events_cpu_running_ns(hotplug->perf, i);
        bool has_ended = running_ns <= hotplug->seen_running_ns[i];
        hotplug->seen_running_ns[i] = has_ended ? 0 : running_ns;
        has_reopened |= has_ended && perf_events_reopen_cpu(hotplug->perf, i);
    }
    hotplug->next_look_at = clock_now() + LOOK_INTERVAL_NS;
    *loss_ret = (struct event){
        .type = EVENT_LOST,
        .time = now,
        .lost = { .since = now - LOOK_INTERVAL_NS, .records = 1 },
    };
    return has_reopened;
}
