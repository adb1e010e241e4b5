#include "session/own_usage.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "source/system/procfs.h"

void note_own_usage(struct profile_facts *facts)
{
    // Not getrusage(), whose peak may be that of whatever program ran in this process before.
    SCOPED(free_guard) char *status = system_read_text("/proc/self/status");
    facts->own_peak_rss_bytes = procfs_field(status, "VmHWM", 10, 0) * KIB;
    facts->own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t ns_from_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

uint64_t reaped_cpu_ns(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return ns_from_timeval(usage.ru_utime) + ns_from_timeval(usage.ru_stime);
}
