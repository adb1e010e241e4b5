// Which samples a view shows, and how their stacks are read.
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "profile/query/shape/shape.h"

enum {
    FILTER_MAX_PATTERNS = 30,
    /** The kernel keeps no more of a thread's name. */
    THREAD_NAME_LENGTH = 15
};

/** From `from` up to, but without, `to`. A `to` of 0 is the end of the recording. */
struct time_range {
    uint64_t from;
    uint64_t to;
};

/** A zeroed filter keeps every sample of the main measure. */
struct filter {
    /** The name of the measure to keep; NULL for the main one. Intervals come with `wall`. */
    const char *measure;
    /** Names, patterns or tids. A sample passes if it has any one of them; likewise with `pids`. */
    VECTOR(char *) threads;
    struct u32_vector pids;
    /** Likewise; each is a path, which takes in the groups below it, or the last parts of one. */
    VECTOR(char *) cgroups;
    bool no_idle;
    struct time_range time;
    /** Samples have to lie in a span of their thread with one of these names, and that long. */
    VECTOR(char *) markers;
    uint64_t longer_than;
    /** A sample has to pass every one, with all of its frames. */
    struct patterns patterns;
    /** A sample has to have one of its roots, if it has any. */
    struct shape shape;
    bool collapse_recursion;
    bool no_inline;
    /** Keep an interpreter's own frames between those of its program. */
    bool runtime_frames;
    /** Time off the CPU counts too. */
    bool wall;
    /** Folded stacks count calls, not nanoseconds. */
    bool count_calls;
};

void filter_deinit(struct filter *filter);

/** Returns false if the profile has none of that name. */
bool filter_find_measure(const struct filter *filter, const struct profile *profile,
                         measure_id *ret);
/** The main one if the profile has none of that name, which check_filter() refuses. */
measure_id filter_measure(const struct filter *filter, const struct profile *profile);

MUST_CHECK struct error *filter_add_regex(struct filter *filter, const char *regex, bool ignore);
MUST_CHECK struct error *filter_add_name(struct filter *filter, const char *name, bool ignore);
void filter_add_thread(struct filter *filter, const char *name_or_tid);
/** Keeps this thread, or its whole process, in place of any others. */
void filter_keep_only(struct filter *filter, const struct profile_thread *thread,
                      bool whole_process);
/** An empty path stands for the threads whose group is unknown. */
void filter_add_cgroup(struct filter *filter, const char *path);
/** Drops `threads`, `pids`, `cgroups` and `no_idle`. */
void filter_drop_threads(struct filter *filter);
void filter_add_marker(struct filter *filter, const char *name);
/** Drops `markers` and `longer_than`. */
void filter_drop_spans(struct filter *filter);

static inline bool time_range_contains(struct time_range range, uint64_t time)
{
    return time >= range.from && (time < range.to || !range.to);
}

static inline bool filter_has_spans(const struct filter *filter)
{
    return filter->markers.count || filter->longer_than;
}

static inline bool filter_picks_threads(const struct filter *filter)
{
    return filter->threads.count || filter->pids.count || filter->cgroups.count || filter->no_idle;
}

static inline bool filter_picks_stacks(const struct filter *filter)
{
    return filter->patterns.count || filter->shape.roots.count;
}

/** All samples, that is: it may yet hide frames. */
static inline bool filter_keeps_all(const struct filter *filter)
{
    return !filter_picks_threads(filter) && !filter_picks_stacks(filter) && !filter->time.from &&
           !filter->time.to && !filter_has_spans(filter);
}

/** Replaces the content of `ret`: by thread id, whether its samples pass. */
void filter_admit_threads(const struct filter *filter, const struct profile *profile,
                          struct byte_vector *ret);

static inline uint64_t marker_length(const struct profile_marker *marker)
{
    return marker->end > marker->start ? marker->end - marker->start : 0;
}

/** Whether the marker has one of the names in `markers`, if there are any. */
bool filter_names_marker(const struct filter *filter, const struct profile *profile,
                         const struct profile_marker *marker);
/** Whether it is long enough too. */
bool filter_chooses_marker(const struct filter *filter, const struct profile *profile,
                           const struct profile_marker *marker);

/** Such as "thread main, focus parse, mine"; "" if it keeps and shows all. The caller frees it. */
char *filter_describe(const struct filter *filter);
