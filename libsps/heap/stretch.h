// Bytes are cut into stretches of one interval, and each has one point at a random place. That
// gives each byte the same chance whatever the pattern of sizes, with less variance than
// independent draws.
#pragma once

#include <stdint.h>

/** A zeroed one is at the start of a stretch. */
struct stretch {
    /** The bytes before the next point, and those of its stretch that follow it. */
    uint64_t left;
    uint64_t rest;
    /** What that point stands for. */
    uint64_t weight;
};

/** Goes on by `size` bytes, fewer than an interval. Returns the weight of the points in them. */
uint64_t stretch_pass(struct stretch *stretch, uint64_t size, uint64_t interval);

uint64_t scramble(uint64_t value);
uint64_t random_below(uint64_t limit);
/** For the child of a fork, which would draw what its siblings draw. */
void random_restart(void);
