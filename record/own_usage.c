#include "record/own_usage.h"

#include <sys/resource.h>

#include "base/clock.h"

void note_own_usage(struct profile_facts *facts)
{
    struct rusage usage = { 0 };
    getrusage(RUSAGE_SELF, &usage);
    facts->own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    facts->own_peak_rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
}
