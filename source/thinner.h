// Keeps fewer samples as a buffer fills, evenly spread, and has each stand for those left out. So a
// reader that is short of CPU time still gets right shares, where a full buffer would leave gaps.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define THINNER_MAX_STRIDE 64

/** A zeroed one is ready. */
struct thinner {
    /** Samples that no kept one stands for yet. */
    double credit;
};

/** One sample in this many is kept. It doubles each time that the free room halves. */
static inline uint64_t thinner_stride(size_t used, size_t room)
{
    uint64_t stride = 1;
    while (stride < THINNER_MAX_STRIDE && (room - MIN(used, room)) * stride < room / 2)
        stride *= 2;
    return stride;
}

/** For a sample that counts as `share` samples. Returns how many it is to stand for; 0 to drop it.
 */
static inline uint64_t thinner_take(struct thinner *thinner, double share, uint64_t stride)
{
    thinner->credit += share;
    uint64_t taken = (uint64_t)thinner->credit / stride * stride;
    thinner->credit -= (double)taken;
    return taken;
}
