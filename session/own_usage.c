#include "session/own_usage.h"

#include "base/clock.h"
#include "source/system/procfs.h"

void note_own_usage(struct profile_facts *facts)
{
    // Not getrusage(), whose peak may be that of whatever program ran in this process before.
    SCOPED(free_guard) char *status = system_read_text("/proc/self/status");
    facts->own_peak_rss_bytes = procfs_field(status, "VmHWM", 10, 0) * KIB;
    facts->own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}
