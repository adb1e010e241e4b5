#include "source/pace.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/hash.h"

#define MOST_CPUS 8192
#define LONGEST_SLICE_NS (100 * NS_PER_MS)
#define SAVING_NS (6 * NS_PER_MS)
#define MOST_SAVING_WAITS 32
#define BEST_NICE (-20)
/** SCHED_FLAG_RESET_ON_FORK, whose header clashes with the C library's. */
#define FLAG_RESET_ON_FORK 1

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

/** Returns false for a thread under another policy, which is then as the user wants it. */
static bool read_scheduling(struct scheduling *ret)
{
    *ret = (struct scheduling){ 0 };
    return !syscall(SYS_sched_getattr, 0, ret, sizeof *ret, 0) && ret->policy == SCHED_OTHER;
}

void pace_ask_for_slices(uint64_t ns)
{
    // Since Linux 6.12 a shorter slice preempts a longer one. Earlier kernels ignore the field.
    struct scheduling scheduling;
    if (!read_scheduling(&scheduling))
        return;
    scheduling.runtime = ns;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void pace_ask_for_priority(void)
{
    struct scheduling scheduling;
    if (!read_scheduling(&scheduling) || scheduling.nice > 0)
        return;
    int usual = scheduling.nice;
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NICE, &limit);
    scheduling.flags |= FLAG_RESET_ON_FORK; // no program that sps starts may gain by it
    scheduling.nice = BEST_NICE;
    if (!syscall(SYS_sched_setattr, 0, &scheduling, 0))
        return;
    scheduling.nice = -BEST_NICE - (int)MIN(limit.rlim_cur, (rlim_t)(-2 * BEST_NICE));
    if (scheduling.nice < usual)
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void pace_save_up(void)
{
    struct scheduling usual;
    if (!read_scheduling(&usual))
        return;
    // Such a thread preempts nobody, and with a long slice it is the last to be picked.
    struct scheduling patient = usual;
    patient.policy = SCHED_BATCH;
    patient.runtime = LONGEST_SLICE_NS;
    if (syscall(SYS_sched_setattr, 0, &patient, 0))
        return;
    uint64_t enough_at = clock_now() + SAVING_NS;
    for (int i = 0; i < MOST_SAVING_WAITS && clock_now() < enough_at; i++)
        usleep(1);
    syscall(SYS_sched_setattr, 0, &usual, 0);
}

bool pace_move_to_cpu(uint32_t cpu)
{
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    SCOPED(free_guard) cpu_set_t *set = xcalloc(1, size);
    CPU_SET_S(cpu, size, set);
    return !sched_setaffinity(0, size, set);
}

void pace_move_back(void)
{
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    if (!sched_getaffinity(getpid(), sizeof sets, sets))
        sched_setaffinity(0, sizeof sets, sets);
}

uint64_t tick_length(void)
{
    struct timespec length = { 0 };
    clock_getres(CLOCK_MONOTONIC_COARSE, &length);
    return ns_from_timespec(length);
}

uint64_t pace_jitter(uint64_t *seed, uint64_t mean, uint64_t spread)
{
    ++*seed;
    return mean - spread + hash_combine(*seed, mean) % (2 * spread + 1);
}
