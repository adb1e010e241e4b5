// The CPUs on which targets can run.
#pragma once

#include <stdbool.h>

#include "base/vector.h"

/** Each list is in rising order. Zeroed, it is empty. */
struct cpus {
    /** Online, and in the cpuset of a target. An affinity is no limit: a program can change it. */
    struct u32_vector usable;
    /** The others that are present. */
    struct u32_vector standby;
    /** The files that list the CPUs of the targets' cpusets; none if any CPU will do. */
    VECTOR(char *) cpusets;
};

/** With no `pids`, for the whole machine. */
void cpus_init(struct cpus *cpus, const struct u32_vector *pids);
void cpus_deinit(struct cpus *cpus);

/** How many are usable now that weren't at first; unless `with_standby`, nor were on standby. */
size_t cpus_count_newcomers(const struct cpus *cpus, bool with_standby);
