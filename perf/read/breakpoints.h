// Hardware breakpoints on all threads of one process. A hit is a sample with a short stack.
//
// A hit costs its thread some 5 us. So each event has credit for a few, after which the kernel
// switches it off, and the drain gives more only at a bounded rate. Such an event can't be
// inherited, so each thread has its own.
#pragma once

#include "perf/open/perf_events.h"
#include "perf/read/decode.h"
#include "source/source.h"

/** Start with a zeroed one, and set `perf`. */
struct breakpoints {
    struct perf_events *perf;

    struct breakpoint_wish wish;
    /** The kernel has none to give, or the process has too many threads. */
    bool is_refused;
    bool has_newcomers;
    /** struct breakpoint, by the id of its event. */
    struct map by_id;
    int credit;
    /** No hit has been missed since. UINT64_MAX while some may be. */
    uint64_t whole_since;
    uint64_t credited_at;
    uint64_t rests_until;
};

/** A zeroed wish closes all, and leaves nothing to free. Returns whether they are set. */
bool breakpoints_set(struct breakpoints *breakpoints, const struct breakpoint_wish *wish);

/** For each event but switches and samples. Gives a hit its weight. False: drop the event. */
bool breakpoints_follow(struct breakpoints *breakpoints, struct decoded *decoded);
/** Once all events up to `time` have been followed. */
void breakpoints_steer(struct breakpoints *breakpoints, uint64_t time);
