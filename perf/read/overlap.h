// Finds the perf events that watch a thread twice.
//
// A thread that is born during an attach may or may not have inherited its parent's events, and the
// kernel does not say. So it gets its own. If one thread then writes to one channel through two
// events, the later event's thread had inherited the earlier event, and all that were opened before
// it. Its own, and their heirs, are spare.
#pragma once

#include "perf/open/perf_events.h"
#include "perf/read/decode.h"

/** An exit may be told again, after those that other CPUs have told meanwhile. */
#define OVERLAP_KEPT_EXITS 256

/** Zeroed, it has seen nothing. */
struct overlap {
    /** A struct writer by tid. */
    struct map writers;
    /** The tids of the latest exits, in a ring. */
    uint32_t exited[OVERLAP_KEPT_EXITS];
    size_t exit_count;
};

/** Returns whether `decoded` is one too many, and closes the events that it shows to be spare. */
bool overlap_is_duplicate(struct overlap *overlap, struct perf_events *perf, size_t channel,
                          const struct decoded *decoded);
void overlap_deinit(struct overlap *overlap);
