// What an export holds: the samples that `sps report --folded` counts under the same options, and
// the markers beside them, by thread and in order of time.
#pragma once

#include "base/text.h"
#include "profile/query/code/sites.h"
#include "report/export/export.h"

/** As much of a sample as the filter keeps. */
struct selected_sample {
    uint64_t time;
    uint64_t weight;
    /** The samples that were taken, or the calls that were made. */
    uint64_t count;
    stack_id stack;
    path_id path;
    enum sample_state state;
};

struct marker_vector {
    VECTOR_FIELDS(struct profile_marker);
};

struct selected_thread {
    const struct profile_thread *thread;
    /** The main thread of its process; itself if that is not in the profile. */
    const struct profile_thread *process;
    VECTOR(struct selected_sample) samples;
    /** By start; of those that start together, the longest first. */
    struct marker_vector markers;
};

/** What becomes of calls, which come with no samples. */
enum call_detail {
    /** A sample for each stack, with its self time and its calls. */
    CALLS_AS_SUMS,
    /** A sample for each stretch of self time, unless they would swamp a viewer. */
    CALLS_AS_STRETCHES,
};

struct selection {
    struct query *query;
    /** If not, the samples' times and order mean nothing. */
    bool has_times;
    /** A weight is `weight / 10^decimals` of it. */
    enum unit unit;
    int decimals;
    /** Those with samples or markers, in the profile's order. */
    VECTOR(struct selected_thread) threads;
    /** The profiler's. */
    struct marker_vector own_markers;
};

void selection_init(struct selection *selection, const struct export_job *job,
                    enum call_detail detail);
void selection_deinit(struct selection *selection);

/** A line each: what was recorded, the filter, and the flaws. */
struct remark {
    const char *topic;
    char *text;
};

struct remarks {
    VECTOR_FIELDS(struct remark);
};

void remarks_init(struct remarks *remarks, const struct query *query);
void remarks_deinit(struct remarks *remarks);

#define EXPORTER_NAME "sps"
