// What Linux has added since 4.18, for a build against headers that lack it. Whether the running
// kernel has it is found out by trying. Also the names of its events, which no header has.
#pragma once

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <strings.h>
#include <sys/syscall.h>

#ifndef PERF_RECORD_MISC_FORK_EXEC // 4.20
#define PERF_RECORD_MISC_FORK_EXEC (1 << 13)
#endif
#ifndef SYS_pidfd_open // 5.3; from 424 on, the numbers are the same on each architecture
#define SYS_pidfd_open 434
#endif
#ifndef CAP_PERFMON // 5.8
#define CAP_PERFMON 38
#endif
#ifndef SYS_close_range // 5.9
#define SYS_close_range 436
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID // 5.12
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_PMU_TYPE_SHIFT // 5.13
#define PERF_PMU_TYPE_SHIFT 32
#endif

// The headers have these as enumerators and bit-fields, which can't be tested for.
#define BRANCH_HAS_HW_INDEX (1U << 17)  // PERF_SAMPLE_BRANCH_HW_INDEX, 5.7
#define ATTR_FLAG_BUILD_ID (1ULL << 34) // perf_event_attr.build_id, 5.12
#define FORMAT_HAS_LOST (1U << 4)       // PERF_FORMAT_LOST, 6.0
#define BRANCH_HAS_COUNTERS (1U << 19)  // PERF_SAMPLE_BRANCH_COUNTERS, 6.8

#define RECORD_DEFERRED_CHAIN 22          // PERF_RECORD_CALLCHAIN_DEFERRED, 6.19
#define CONTEXT_DEFERRED ((uint64_t)-640) // PERF_CONTEXT_USER_DEFERRED, 6.19

/** Some of the kernel's events have a second name in perf. Any other name comes back as it is. */
static inline const char *event_usual_name(const char *name)
{
    static const char *const pairs[][2] = {
        { "task-clock", "cpu-clock" },
        { "cpu-cycles", "cycles" },
        { "branch-instructions", "branches" },
        { "idle-cycles-frontend", "stalled-cycles-frontend" },
        { "idle-cycles-backend", "stalled-cycles-backend" },
        { "faults", "page-faults" },
        { "cs", "context-switches" },
        { "migrations", "cpu-migrations" },
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (!strcasecmp(name, pairs[i][0]))
            return pairs[i][1];
    return name;
}
