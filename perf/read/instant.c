#include "perf/read/instant.h"

#include <sched.h>
#include <sys/resource.h>

#include "source/pace.h"

/** Where the kernel keeps no counts, a wake-up this soon has to do. */
#define BLIND_TRUST_NS (30 * NS_PER_US)
/** From a sample to its reader's first instruction. No period is this short. */
#define ONE_INTERRUPT_NS (90 * NS_PER_US)
/** How long a tick's work may draw an interrupt out. */
#define TICK_WORK_NS (30 * NS_PER_US)

void instant_init(struct instant *instant, uint32_t cpu)
{
    struct thread_id self = { getpid(), gettid() };
    *instant = (struct instant){ cpu, procfs_open_for_polling(self, "schedstat"), .sched_fd = -1,
                                 .their_stat.fd = -1, .their_sched.fd = -1 };
}

void instant_deinit(struct instant *instant)
{
    fd_guard(&instant->schedstat_fd);
    fd_guard(&instant->sched_fd);
    fd_guard(&instant->their_stat.fd);
    fd_guard(&instant->their_sched.fd);
}

static long own_switches(void)
{
    struct rusage usage = { 0 };
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void instant_before_sleep(struct instant *instant)
{
    // Those from its last wake-up still hold, unless it has lost the CPU since.
    if (!instant->woke_at || own_switches() != instant->switches)
        instant->counts = procfs_poll_run_counts(instant->schedstat_fd);
    instant->woke_at = instant->woken_at = instant->read_ns = 0;
    instant->slept_at = clock_now();
}

static uint64_t own_start(struct instant *instant)
{
    if (instant->sched_fd < 0)
        instant->sched_fd =
            procfs_open_for_polling((struct thread_id){ getpid(), gettid() }, "sched");
    return procfs_poll_sched_times(instant->sched_fd).ran_at;
}

void instant_after_sample(struct instant *instant)
{
    uint64_t now = clock_now();
    instant->switches = own_switches();
    struct run_counts before = instant->counts;
    struct run_counts after = instant->counts = procfs_poll_run_counts(instant->schedstat_fd);
    if (sched_getcpu() != (int)instant->cpu || (after.turns && after.turns != before.turns + 1)) {
        return;
    }
    instant->delay_ns = after.delay_ns - before.delay_ns;
    if (after.turns && !wake_habits_judge(&instant->habits, before, after, now)) {
        uint64_t start = own_start(instant);
        if (!start)
            return;
        instant->woken_at = start - instant->delay_ns;
    }
    instant->woke_at = now;
}

static int open_kept(struct kept_file *file, struct thread_id thread, const char *name)
{
    if (file->tid != thread.tid) {
        fd_guard(&file->fd);
        *file = (struct kept_file){ thread.tid, procfs_open_for_polling(thread, name) };
    }
    return file->fd;
}

/** For how long the thread ran on after our wake-up; a huge number if it has moved or is gone. */
static uint64_t time_run_on(struct instant *instant, struct thread_id thread)
{
    uint64_t ran_at =
        procfs_poll_sched_times(open_kept(&instant->their_sched, thread, "sched")).ran_at;
    if (!ran_at)
        instant->their_sched.tid = 0; // its id may be another's by the next sample
    return ran_at - instant->woken_at;
}

bool instant_came_with(const struct instant *instant, uint64_t time, bool is_newest)
{
    uint64_t latest = instant->woke_at - MIN(instant->delay_ns, instant->woke_at);
    if (time <= instant->slept_at || time >= latest)
        return false;
    return instant->counts.turns ? is_newest || latest - time < ONE_INTERRUPT_NS
                                 : is_newest && latest - time < BLIND_TRUST_NS;
}

/** Since Linux 6.4, ticks are on multiples of their length. */
static bool shares_interrupt_with_tick(const struct instant *instant, uint64_t time)
{
    uint64_t woken = instant->woke_at - instant->delay_ns;
    return woken - time < ONE_INTERRUPT_NS && woken % tick_length() < woken - time + TICK_WORK_NS;
}

bool instant_is_fresh(struct instant *instant, struct thread_id thread, uint64_t time)
{
    if (!instant->woken_at)
        return true;
    uint64_t ns = time_run_on(instant, thread);
    // The scheduler counts the tick's work as the thread's, which has not left the interrupt.
    return wake_habits_allow(&instant->habits, ns) ||
           (ns < TICK_WORK_NS && shares_interrupt_with_tick(instant, time) &&
            procfs_state(thread) == 'R');
}

bool instant_has_queued(const struct instant *instant)
{
    return instant->delay_ns > ONE_INTERRUPT_NS;
}

bool instant_has_lasted(struct instant *instant, struct thread_id thread)
{
    struct thread_stat stat;
    instant->read_ns = clock_now() - instant->woke_at;
    if (!procfs_poll_stat(open_kept(&instant->their_stat, thread, "stat"), &stat)) {
        instant->their_stat.tid = 0;
        return false;
    }
    return stat.last_cpu == instant->cpu && own_switches() == instant->switches;
}
