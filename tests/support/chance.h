// Bounds for what is truly random, derived from the number of samples. If the claim is true, each
// check here fails less than once in a million runs.
//
// Few samples make wide bounds, so have the program work for an amount of CPU time, or until there
// are enough. A timer's samples vary less than independent ones, unless the work keeps its beat.
#pragma once

#include <stdint.h>

/** Both ends belong to it. */
struct count_range {
    uint64_t least;
    uint64_t most;
};

/** How many of `trials` succeed, if the chance of each is from `least` to `most`. */
struct count_range likely_hits(uint64_t trials, double least, double most);
/** How many independent events happen, if from `least` to `most` do on average. */
struct count_range likely_count(double least, double most);

/** Fails unless `hits` is within likely_hits(), or if there are too few trials for it to fail. */
#define assert_hits(hits, trials, least, most)                                                     \
    check_hits(hits, trials, least, most, #hits, __FILE__, __LINE__)
void check_hits(uint64_t hits, uint64_t trials, double least, double most, const char *what,
                const char *file, int line);

/** Fails unless `count` is within likely_count(). */
#define assert_count(count, least, most) check_count(count, least, most, #count, __FILE__, __LINE__)
void check_count(uint64_t count, double least, double most, const char *what, const char *file,
                 int line);
