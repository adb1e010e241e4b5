// What changed between two profiles, and how sure that is. Functions and paths are matched by name.
#pragma once

#include "profile/query/noise/observer.h"
#include "profile/query/tables/folded.h"

enum verdict {
    VERDICT_UNSURE, // the difference is within its margin
    VERDICT_MORE,
    VERDICT_LESS,
    VERDICT_COUNT,
};

extern const char *const verdict_names[VERDICT_COUNT];

struct change {
    /** A name or a path, of the new query. */
    uint32_t id;
    /** Of a run, on average, and scaled. Each of these four is below 2^62. */
    uint64_t old_weight;
    uint64_t new_weight;
    int64_t difference;
    /** The true difference is within this of the measured one. */
    uint64_t margin;
    enum verdict verdict;
    /**
     * Unless NO_NAME, the row is of a user's function together with the library code that it calls,
     * and this is the part of that code which changed most.
     */
    name_id library;
    /** Of a run, where there are call counts. */
    struct call_stats old_calls;
    struct call_stats new_calls;

    // Private.
    struct noise noise;
    double chance;
    /** The part of the margin that no number of runs takes away. */
    double bias;
    double rank;
};

struct changes {
    VECTOR_FIELDS(struct change);
};

struct diff {
    struct query *old;
    /** It gains the names and paths of `old`. */
    struct query *new;
    struct observer old_runs;
    struct observer new_runs;
    /** What old weights were multiplied by, to allow for the recordings' lengths. */
    double scale;
    /** Of all that the filter keeps. */
    struct change total;
    /** By path of `old`. */
    struct u32_vector new_paths;
    /** By name of `old`. */
    struct u32_vector new_names;

    // Private.
    /** How much more of its samples the new profile lacks than the old one, as a share. */
    double more_missing;
    /** By path of `new`, once diff_path() has needed them. */
    struct observation *old_by_path;
    struct observation *new_by_path;
};

/**
 * Borrows two queries that have been run. Whole runs are compared as they are. If either
 * recording stopped before its target did, they are compared by the second; with `normalize`, by
 * share.
 */
void diff_init(struct diff *diff, struct query *old, struct query *new, bool normalize);
void diff_deinit(struct diff *diff);

/** Whether the margins rest on the spread between runs. Else they are sampling error alone. */
static inline bool diff_has_spread(const struct diff *diff)
{
    return diff->total.noise.freedom;
}

/** Counts of calls are exact, so a difference in them is news too. */
static inline bool change_is_news(const struct change *change)
{
    return change->verdict != VERDICT_UNSURE || change->old_calls.calls != change->new_calls.calls;
}

/** The larger of its two shares. */
static inline double change_share(const struct diff *diff, const struct change *change)
{
    return MAX(share_of(change->old_weight, diff->total.old_weight),
               share_of(change->new_weight, diff->total.new_weight));
}

/** Appends the table: by self weight or by total. The sure rows come first, the largest first. */
void diff_functions(struct diff *diff, bool by_total, struct changes *ret);
/** The total of a path of the new query. */
struct change diff_path(struct diff *diff, path_id path);
/** About how many runs a side would make an unsure change of this size sure; 0 if too many. */
unsigned change_runs_to_settle(const struct change *change);
/** Appends the old profile's folded stacks, in the names and paths of the new one. */
void diff_old_folded(struct diff *diff, struct folded_stacks *ret);
