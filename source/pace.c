#include "source/pace.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

#define SHORT_SLICE_NS (300 * NS_PER_US)

/** The first version of `struct sched_attr`, which few C libraries declare. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime;
    uint64_t deadline;
    uint64_t period;
};

void pace_ask_for_short_slices(void)
{
    // Since Linux 6.12 a shorter slice preempts a longer one. Earlier kernels ignore the field.
    struct scheduling scheduling = { 0 };
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) ||
        scheduling.policy != SCHED_OTHER)
        return;
    scheduling.runtime = SHORT_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

uint64_t pace_jitter(uint64_t *seed, uint64_t mean, uint64_t spread)
{
    ++*seed;
    return mean - spread + hash_combine(*seed, mean) % (2 * spread + 1);
}
