// A hypervisor can hold a CPU back while a thread is on it. perf counts that time as the thread's,
// and the thread's own CPU clock may not, so a test that compares the two has to know how much.
#pragma once

#include <unistd.h>

#include "tests/support/shell.h"

/** Since the boot, from all CPUs. */
static inline double stolen_seconds(void)
{
    const char *ticks = shell_ok("awk '/^cpu / { print $9 }' /proc/stat");
    return strtod(ticks, NULL) / (double)sysconf(_SC_CLK_TCK);
}
