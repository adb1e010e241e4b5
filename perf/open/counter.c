#include "perf/open/counter.h"

#include <linux/perf_event.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

const struct counter counters[] = {
    { "cpu-clock", TIME_UNIT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
    { "cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
    { "instructions", "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
    { "cache-misses", "misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
    { "branch-misses", "misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
    { "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
    { 0 },
};

struct error *counter_find(const char *name, const struct counter **ret)
{
    SCOPED(free_guard) char *names = xstrdup("");
    for (const struct counter *counter = counters; counter->name; counter++) {
        if (!name || !strcasecmp(name, counter->name)) {
            *ret = counter;
            return NULL;
        }
        text_append(&names, ", ", "%s", counter->name);
    }
    return error_advise(error_create("there is no event named '%s'", name), "Choose one of %s.",
                        names);
}

const struct counter *counter_of_config(uint32_t type, uint64_t config)
{
    // The upper half of a hardware event names the kind of CPU.
    if (type == PERF_TYPE_HARDWARE)
        config = (uint32_t)config;
    if (type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_TASK_CLOCK)
        config = PERF_COUNT_SW_CPU_CLOCK;
    for (const struct counter *counter = counters; counter->name; counter++)
        if (counter->type == type && counter->config == config)
            return counter;
    return NULL;
}

bool counter_is_clock(const struct counter *counter)
{
    return !strcmp(counter->unit, TIME_UNIT);
}
