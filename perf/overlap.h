// Finds the taps that watch a thread twice.
//
// A thread that is born during an attach may or may not have inherited its parent's taps, and the
// kernel does not say. So it gets its own. If one thread then writes to one channel through two
// taps, the later tap's thread had inherited the earlier tap, and all that were opened before it.
// Its own, and their heirs, are spare.
#pragma once

#include "perf/decode.h"
#include "perf/taps.h"

/** Zeroed, it has seen nothing. */
struct overlap {
    /** By tid: for each channel, the id of the tap that the thread wrote through, or 0. */
    struct map origins;
    /** Its exit may be told again, so it is forgotten only at the next one. */
    uint32_t last_exited;
};

/** Returns whether `decoded` is one too many, and closes the taps that it shows to be spare. */
bool overlap_is_duplicate(struct overlap *overlap, struct taps *taps, size_t channel,
                          const struct decoded *decoded);
void overlap_deinit(struct overlap *overlap);
