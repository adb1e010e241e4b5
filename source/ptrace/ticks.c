#include "source/ptrace/ticks.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"

/** Since Linux 6.4, ticks are on multiples of their length, and are seen this soon after. */
#define ALIGNED_WITHIN_NS (100 * NS_PER_US)
/** More than a turn of the loop that looks for a tick. */
#define SPIN_STEP_NS (5 * NS_PER_US)
/** Enough to wake up in. */
#define LEAD_NS (200 * NS_PER_US)
#define MEASUREMENTS 3
#define MAX_TRIES 40

// From include/linux/posix-timers_types.h. Unlike the usual CPU clocks, these count whole ticks.
enum {
    CPUCLOCK_PROF = 0,
    CPUCLOCK_VIRT = 1,
    CPUCLOCK_PERTHREAD = 4
};

static clockid_t cpu_clock(pid_t pid, unsigned kind)
{
    return (clockid_t)(~(unsigned)pid << 3 | kind);
}

uint64_t tick_own_charges(void)
{
    return clock_read(cpu_clock(0, CPUCLOCK_PERTHREAD | CPUCLOCK_PROF));
}

bool tick_read_charges(pid_t pid, struct tick_charges *ret)
{
    // A tick between the two readings would pass for time in the kernel.
    for (uint64_t user = UINT64_MAX, tries = 0; tries < MAX_TRIES; tries++) {
        struct timespec all;
        if (clock_gettime(cpu_clock(pid, CPUCLOCK_PROF), &all))
            return false;
        uint64_t user_after = clock_read(cpu_clock(pid, CPUCLOCK_VIRT));
        *ret = (struct tick_charges){ user_after, ns_from_timespec(all) - user_after };
        if (user_after == user)
            return true;
        user = user_after;
    }
    // Where the kernel counts at each system call instead, the user time never stands still.
    ret->kernel_ns = clock_read(cpu_clock(pid, CPUCLOCK_PROF)) - ret->user_ns;
    return true;
}

/** The last moment before a tick that hits the calling thread; 0 if none does by `deadline`. */
static uint64_t spin_until_tick(uint64_t deadline)
{
    uint64_t before = clock_now(), charges = tick_own_charges();
    for (uint64_t now = before; now < deadline; before = now) {
        now = clock_now();
        if (tick_own_charges() != charges) // after a long gap, another thread has had the CPU
            return now - before < tick_length() / 8 ? before : 0;
    }
    return 0;
}

static uint64_t spin_around(uint64_t time)
{
    struct timespec start = timespec_from_ns(time - LEAD_NS);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
    return spin_until_tick(time + ALIGNED_WITHIN_NS);
}

bool tick_measure_phase(struct tick_phase *ret)
{
    uint64_t length = tick_length();
    int64_t earliest = INT64_MAX;
    for (int tries = 0, found = 0; tries < MAX_TRIES; tries++) {
        uint64_t now = clock_now();
        uint64_t seen = tries < MEASUREMENTS
                            ? spin_around((now + LEAD_NS) / length * length + length)
                            : spin_until_tick(now + 2 * length);
        if (!seen)
            continue;
        int64_t offset = (int64_t)((seen + length / 2) % length) - (int64_t)length / 2;
        if (offset > -(int64_t)SPIN_STEP_NS && offset < (int64_t)ALIGNED_WITHIN_NS) {
            offset = MAX(offset, 1);
            *ret = (struct tick_phase){ offset, (uint64_t)offset, .is_exact = true };
            return true;
        }
        earliest = MIN(earliest, offset);
        if (++found == MEASUREMENTS) {
            *ret = (struct tick_phase){ .offset_ns = earliest, .slack_ns = length / 4 };
            return true;
        }
    }
    return false;
}

uint64_t tick_next_sampled(uint64_t time, int64_t offset_ns, uint64_t period_ns)
{
    uint64_t length = tick_length(), after = time - (uint64_t)offset_ns;
    for (uint64_t period = after / period_ns;; period++) {
        uint64_t tick = (period * period_ns + hash_u64(period) % period_ns) / length * length;
        if (tick > after)
            return tick + (uint64_t)offset_ns;
    }
}
