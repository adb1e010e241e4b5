#include "source/live/wake_habits.h"

#include "base/clock.h"
#include "base/macros.h"

#define QUICK_WAKE_NS (20 * NS_PER_US)
#define WAKES_TO_LEARN_FROM 4
/** Once enough ways out are known, only one wake-up in so many is timed. */
#define TIMING_STRIDE 8

static void add(struct recent_times *times, uint64_t ns)
{
    times->ns[times->count++ % ARRAY_SIZE(times->ns)] = ns;
}

static uint64_t least(const struct recent_times *times)
{
    uint64_t ns = UINT64_MAX;
    for (size_t i = 0; i < MIN(times->count, ARRAY_SIZE(times->ns)); i++)
        ns = MIN(ns, times->ns[i]);
    return ns;
}

void wake_habits_add_way_out(struct wake_habits *habits, uint64_t ns)
{
    add(&habits->ways_out, ns);
}

// A wake-up that preempts stops the scheduler's clock until the switch, so its delay is exactly 0.
// That fails on kernels that preempt lazily, when the tick wakes another thread too, and when it
// balances the load, as it does each time on a CPU that often idles. Then a delay has to do that
// leaves no time to get out of the interrupt and into a system call.
bool wake_habits_allow(struct wake_habits *habits, uint64_t delay_ns)
{
    if (!delay_ns || delay_ns >= QUICK_WAKE_NS)
        return !delay_ns;
    add(&habits->quick_delays, delay_ns);
    if (delay_ns >= least(&habits->ways_out))
        return false;
    // The delays may all be of threads that ran on, so they are the lesser evidence.
    return habits->ways_out.count >= WAKES_TO_LEARN_FROM ||
           (habits->quick_delays.count >= WAKES_TO_LEARN_FROM &&
            delay_ns <= least(&habits->quick_delays) * 3 / 2);
}

bool wake_habits_judge(struct wake_habits *habits, struct run_counts before,
                       struct run_counts after, uint64_t awake_at)
{
    uint64_t delay_ns = after.delay_ns - before.delay_ns;
    bool is_learning = habits->ways_out.count < ARRAY_SIZE(habits->ways_out.ns);
    // After a wake-up with no delay, our CPU time counts from it.
    if (!delay_ns && (is_learning || after.turns % TIMING_STRIDE == 0)) {
        uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID) - after.cpu_ns;
        uint64_t since = clock_now() - awake_at;
        if (used > since) // else time was stolen
            wake_habits_add_way_out(habits, used - since);
    }
    return wake_habits_allow(habits, delay_ns);
}
