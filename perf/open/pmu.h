// The CPU's performance monitoring units, as sysfs describes them.
#pragma once

#include <stdint.h>

#include "base/error.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/** As in perf_event_attr. */
struct pmu_event {
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
};

/** Such as "cpu/event=0x3c,umask=1/" and "cpu/mem-stores/". */
MUST_CHECK struct error *pmu_parse_event(const char *name, struct pmu_event *ret);
