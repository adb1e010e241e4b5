// The CPUs on which targets can run.
#pragma once

#include <stdbool.h>

#include "base/vector.h"

/** Zeroed, it is empty. */
struct cpus {
    /** In rising order: online, and in the cpuset of a target. A program can change its affinity.
     */
    struct u32_vector usable;
    /** Likewise the others that are present. */
    struct u32_vector standby;
    /** All that were usable at a later look. */
    struct u32_vector seen;
    /** The targets' cpusets are known. Else any CPU will do. */
    bool are_confined;
};

/** With no `pids`, for the whole machine. */
void cpus_init(struct cpus *cpus, const struct u32_vector *pids);
void cpus_deinit(struct cpus *cpus);

/** Notes newcomers. A cpuset may have grown, or a target moved to another. */
void cpus_look_again(struct cpus *cpus, const struct u32_vector *pids);
/** Unless `with_standby`, only those that weren't on standby. */
size_t cpus_count_newcomers(const struct cpus *cpus, bool with_standby);

/** Appends the numbers of a list such as "0-3,8". `text` may be NULL. */
void cpu_list_parse(const char *text, struct u32_vector *cpus);
/** The type of the PMU for `cpu` on a machine with several kinds of CPU; else 0. */
uint32_t cpu_pmu_type(uint32_t cpu);
