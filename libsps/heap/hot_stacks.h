// A stack that allocates very fast, and is well known already, gets fewer samples with more weight.
// No other stack loses any for that, even if it calls the same wrapper at the same depth.
#pragma once

#include <stddef.h>
#include <stdint.h>

/** Up to this weight, a sample can also stand for what is live for an instant. */
#define HEAVY_WEIGHT (UINT64_C(512) << 10)

/**
 * For a sample of the calling thread, from the return address `caller`. Returns 0, or at least
 * `weight`; on average, `weight`.
 */
uint64_t thin_if_hot(const void *caller, size_t size, uint64_t weight);

/** For the child of a fork. */
void forget_hot_stacks(void);
