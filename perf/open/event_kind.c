#include "perf/open/event_kind.h"

#include <linux/perf_event.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

const struct event_kind event_kinds[] = {
    { "cpu-clock", TIME_UNIT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
    { "cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
    { "instructions", "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
    { "cache-misses", "misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
    { "branch-misses", "misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
    { "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
    { 0 },
};

struct error *event_kind_find(const char *name, const struct event_kind **ret)
{
    SCOPED(free_guard) char *names = xstrdup("");
    for (const struct event_kind *event_kind = event_kinds; event_kind->name; event_kind++) {
        if (!name || !strcasecmp(name, event_kind->name)) {
            *ret = event_kind;
            return NULL;
        }
        text_append(&names, ", ", "%s", event_kind->name);
    }
    return error_advise(error_create("there is no event named '%s'", name), "Choose one of %s.",
                        names);
}

const struct event_kind *event_kind_of_config(uint32_t type, uint64_t config)
{
    // The upper half of a hardware event names the kind of CPU.
    if (type == PERF_TYPE_HARDWARE)
        config = (uint32_t)config;
    if (type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_TASK_CLOCK)
        config = PERF_COUNT_SW_CPU_CLOCK;
    for (const struct event_kind *event_kind = event_kinds; event_kind->name; event_kind++)
        if (event_kind->type == type && event_kind->config == config)
            return event_kind;
    return NULL;
}

bool event_kind_is_clock(const struct event_kind *event_kind)
{
    return !strcmp(event_kind->unit, TIME_UNIT);
}
