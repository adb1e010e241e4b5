// What changed between two profiles. Functions and call paths are matched by name.
#pragma once

#include "profile/query/tables/folded.h"

/** From the most telling to the least. */
enum verdict {
    VERDICT_CHANGED,    // its weight and its share both moved, the same way and beyond noise
    VERDICT_SHARE_ONLY, // its share moved because others changed
    VERDICT_IN_STEP,    // its weight moved with the whole run: another length, or machine speed
    VERDICT_NOISE,
    VERDICT_COUNT,
};

struct change {
    /** A name or a path, of the new query. */
    uint32_t id;
    /** As recorded. */
    uint64_t old_weight;
    uint64_t new_weight;
    /** After scaling. */
    double difference;
    enum verdict verdict;
    /** Where there are call counts. */
    struct call_stats old_calls;
    struct call_stats new_calls;
};

/** By verdict, then the largest difference first. */
struct changes {
    VECTOR_FIELDS(struct change);
};

struct diff {
    struct query *old;
    /** It gains the names and paths of `old`. */
    struct query *new;
    /** What old weights are multiplied by, to allow for the recordings' lengths. */
    double scale;
    /** By path of `old`. */
    struct u32_vector new_paths;
    /** By name of `old`. */
    struct u32_vector new_names;
};

/**
 * Borrows two queries that have been run. Whole runs are compared as they are. If either
 * recording stopped before its target did, they are compared by the second; with `normalize`, by
 * share.
 */
void diff_init(struct diff *diff, struct query *old, struct query *new, bool normalize);
void diff_deinit(struct diff *diff);

/** `old` and `new` are the weights of `id`, as recorded. */
struct change diff_judge(const struct diff *diff, uint32_t id, uint64_t old, uint64_t new);

// These append.

/** By self weight, or by total. */
void diff_functions(struct diff *diff, bool by_total, struct changes *ret);
/** The paths whose total has VERDICT_CHANGED, unless longer ones account for that. */
void diff_paths(const struct diff *diff, struct changes *ret);
/** The old profile's folded stacks, in the names and paths of the new one. */
void diff_old_folded(struct diff *diff, struct folded_stacks *ret);
