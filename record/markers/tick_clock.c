#include "record/markers/tick_clock.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "libsps/ticks.h"
#include "source/system/system.h"

/** Long enough for a precise rate, and short enough to follow the kernel's adjustments. */
#define BASELINE NS_PER_SECOND
#define ATTEMPTS 3

bool ticks_are_trusted(void)
{
    SCOPED(free_guard)
    char *name =
        system_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    return name && strcmp(name, SPS_TICKS_CLOCKSOURCE) == 0;
}

/** The attempt that was interrupted the least. */
static struct tick_reading read_both(void)
{
    struct tick_reading best = { 0 };
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < ATTEMPTS; i++) {
        uint64_t before = sps_ticks();
        uint64_t time = clock_now();
        uint64_t length = sps_ticks() - before;
        if (length < least)
            best = (struct tick_reading){ before + length / 2, time };
        least = MIN(least, length);
    }
    return best;
}

void tick_clock_update(struct tick_clock *clock)
{
    if (!clock->last.time)
        clock->first = clock->next_first = read_both();
    if (clock->last.time > clock->next_first.time + BASELINE) {
        clock->first = clock->next_first;
        clock->next_first = clock->last;
    }
    clock->last = read_both();
    clock->ns_per_tick = (double)(clock->last.time - clock->first.time) /
                         (double)(clock->last.ticks - clock->first.ticks ?: 1);
}

uint64_t tick_clock_time(const struct tick_clock *clock, uint64_t ticks)
{
    double since_last = (double)(int64_t)(ticks - clock->last.ticks) * clock->ns_per_tick;
    double bound = (double)clock->last.time;
    return clock->last.time + (uint64_t)(int64_t)MAX(-bound, MIN(since_last, bound));
}
