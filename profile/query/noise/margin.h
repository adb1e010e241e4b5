// How large a difference between two profiles can be by chance alone.
#pragma once

#include <stddef.h>

/** Fewer say too little about their own spread. */
enum {
    FEWEST_ADVISED_RUNS = 5
};

/** What the runs of one profile gave for one thing, such as a function. */
struct observation {
    size_t runs;
    /** Of a run. */
    double mean;
    /** The sum of the squares of each run's distance from the mean. */
    double scatter;
    /** The variance of the mean if all samples are independent: the most that sampling causes. */
    double sampling;
    /** And the least: a timer errs only where the thread enters or leaves the thing. */
    double least_sampling;
    /** What a usual sample of the profile adds to a mean. */
    double step;
};

/** The variance of the difference of two means, by two accounts. The larger margin counts. */
struct noise {
    /** Known from the samples. */
    double sampling;
    /** Estimated from the runs, with `freedom` degrees of it. 0 with one run a side. */
    double spread;
    size_t freedom;
    /** As many runs on each side would give these variances. */
    double runs;
};

struct noise noise_between(const struct observation *old, const struct observation *new);
/** What noise alone exceeds, up or down, with that chance. */
double noise_margin(const struct noise *noise, double chance);
/** About how many runs a side would bring the margin below `difference`; 0 if over a hundred. */
unsigned noise_runs_to_settle(const struct noise *noise, double chance, double difference);
