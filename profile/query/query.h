// A profile under a filter. Every view is made from one, so that all views agree.
#pragma once

#include "base/units.h"
#include "profile/query/filter.h"
#include "profile/query/gaps.h"
#include "profile/query/heap/heap_samples.h"
#include "profile/query/matcher.h"
#include "profile/query/paths/sweep.h"
#include "profile/query/sample_counts.h"
#include "profile/query/spans.h"

struct weights {
    /** Of the samples that end here. */
    uint64_t self;
    /** Of the samples that end here or pass through, each counted once. */
    uint64_t total;
};

struct weights_vector {
    VECTOR_FIELDS(struct weights);
};

/** What happened in some part of a recording. */
struct stretch {
    /** It has an end. */
    struct time_range time;
    uint64_t samples;
    struct gaps gaps;
};

struct query {
    struct profile *profile;
    struct names names;
    struct paths paths;
    struct resolver resolver;
    /**
     * Set it for a single run whose only view is a top-down tree of the calls with this share or
     * more. A lighter path may then stand for all that it calls.
     */
    double tree_share;
    /**
     * Set it for many runs over a profile that never changes. Paths are then made much faster, but
     * may have doubles; see sweep.h. The tables that the screens use allow for that.
     */
    bool allows_doubles;

    // What query_run() has found.
    /** Until the first run, the main one. */
    struct measure measure;
    struct time_range time;
    /** By path. Paths past its end have none. */
    struct weights_vector weights;
    uint64_t samples;
    /** Of the samples and the gaps: what all shares are shares of. */
    uint64_t weight;
    struct gaps gaps;
    /** By cause; NO_NAME until a run has had such a gap. */
    name_id gap_names[GAP_CAUSE_COUNT];
    const struct filter *filter;
    struct span_cover spans;
    /** NULL, or the sums of calls within the run's times; and by path those that pass. */
    const struct call_sums *sums;
    VECTOR(struct call_stats) calls;
    /** For a measure of the heap: what it counts in the run's time. */
    struct heap_samples heap;

    // Private.
    struct call_sums clipped_sums;
    struct samples summed_samples;
    /** A bit for each measure whose samples count. */
    unsigned kept_measures;
    /** The kernel's functions are left out of the stacks. */
    bool hides_kernel;
    /** By thread id. */
    struct byte_vector admitted_threads;
    struct matcher matcher;
    struct sweep sweep;
    bool may_grow;
};

/** Borrows `profile`, which may grow between runs. */
void query_init(struct query *query, struct profile *profile, struct name_style style);
void query_deinit(struct query *query);

/**
 * Weighs the samples that pass `filter`, which it borrows. If that is all CPU time, the gaps get
 * paths too. A later run reuses the paths.
 */
void query_run(struct query *query, const struct filter *filter);
/** Likewise, but within `stretch` where the filter has no time range. */
void query_run_stretch(struct query *query, const struct filter *filter,
                       const struct stretch *stretch);
/**
 * Takes the weights of stacks, by id, in place of the samples. `filter` keeps all. Only views of
 * paths can follow.
 */
void query_run_weights(struct query *query, const struct filter *filter,
                       const struct u64_vector *weights, uint64_t samples);

/**
 * What to give to query_keep(). Where the run has `sums`, there is one for each, whose weight is
 * self time, and whose own time means nothing.
 */
static inline const struct samples *query_samples(const struct query *query)
{
    if (query->measure.kind == MEASURE_HEAP)
        return &query->heap.samples;
    return query->sums ? &query->summed_samples : &query->profile->samples;
}

static inline struct weights query_weights(const struct query *query, path_id path)
{
    return path < query->weights.count ? query->weights.items[path] : (struct weights){ 0 };
}

static inline bool query_has_call_counts(const struct query *query)
{
    return query->sums;
}

/** Whether it can tell when each call began and ended. See call_walk.h. */
static inline bool query_has_single_calls(const struct query *query)
{
    return query->sums && query->profile->call_blocks.count;
}

/** Of the calls at the end of `path`; none where the path has no weight, or without call counts. */
static inline struct call_stats query_calls(const struct query *query, path_id path)
{
    return path < query->calls.count ? query->calls.items[path] : (struct call_stats){ 0 };
}

/** Replaces the content of `ret` with the times that the run keeps, in order; each has an end. */
void query_kept_times(const struct query *query, thread_id thread, struct time_ranges *ret);
/** Likewise, for all threads. */
void query_kept_cover(const struct query *query, struct span_cover *ret);

/** What a filter leaves of a sample. */
struct kept {
    /** PATH_ROOT if it leaves nothing. */
    path_id path;
    stack_id stack;
    uint64_t weight;
};

// Private to query_keep_in().
stack_id query_leave_kernel(const struct query *query, stack_id stack);

/** The path of a stack of the profile. */
static inline path_id query_path(struct query *query, stack_id stack)
{
    return resolver_path(&query->resolver, stack);
}

/** Whether it passes the filter's patterns and has one of its roots. */
static inline bool query_stack_passes(struct query *query, stack_id stack)
{
    return !filter_picks_stacks(query->filter) || matcher_accepts(&query->matcher, stack);
}

/** The path on which a call that ends in `stack` counts; PATH_ROOT for none. */
path_id query_path_of_call(struct query *query, stack_id stack);

/** Whether the calls of a sum count in their own right, and not just as callers. */
static inline bool query_keeps_calls(struct query *query, const struct profile_call_sum *sum)
{
    return query->admitted_threads.items[sum->thread] && query_stack_passes(query, sum->stack) &&
           resolver_shows_call(&query->resolver, sum->stack);
}

/** The paths of a sample log lie all over their table. This tells early which one it will need. */
static inline path_id query_path_ahead(const struct query *query, const struct samples *samples,
                                       const struct profile_sample *sample)
{
    bool has_more = samples->items + samples->count - sample > ROWS_AHEAD;
    return has_more ? query->resolver.path_of_stack.items[sample[ROWS_AHEAD].stack] : PATH_ROOT;
}

static inline uint64_t weight_within(const struct profile_sample *sample, struct time_range time)
{
    if (sample->state == SAMPLE_TAKEN)
        return time_range_contains(time, sample->time) ? sample->weight : 0;
    uint64_t from = MAX(sample->time, time.from);
    uint64_t to = MIN(sample->time + sample->weight, time.to ? time.to : UINT64_MAX);
    return to > from ? to - from : 0;
}

/** `time` takes the place of the run's. The profile must not have grown since the run. */
ALWAYS_INLINE struct kept query_keep_in(struct query *query, const struct profile_sample *sample,
                                        struct time_range time)
{
    struct kept kept = { .stack = sample->stack, .weight = weight_within(sample, time) };
    // Sums have been clipped to the spans already.
    if (UNLIKELY(query->spans.count) && !query->sums)
        kept.weight = span_cover_weight(&query->spans, sample, time);
    if (!kept.weight || !query->admitted_threads.items[sample->thread] ||
        !(query->kept_measures >> sample->measure & 1))
        return kept;
    if (query->hides_kernel)
        kept.stack = query_leave_kernel(query, kept.stack);
    if (query_stack_passes(query, kept.stack))
        kept.path = query_path(query, kept.stack);
    return kept;
}

ALWAYS_INLINE struct kept query_keep(struct query *query, const struct profile_sample *sample)
{
    return query_keep_in(query, sample, query->time);
}

static inline bool frame_kind_is_wait(enum frame_kind kind)
{
    return kind == FRAME_KIND_BLOCKED || kind == FRAME_KIND_RUNNABLE;
}

static inline bool *query_own_functions(const struct query *query)
{
    return names_own_functions(&query->names);
}

static inline bool name_is_own(const struct names *names, name_id id, const bool *own_functions)
{
    const struct name *name = &names->all.items[id];
    return !name->is_function || own_functions[name->function];
}

/** The blocks that `measure` has in the run's threads and time. */
struct heap_choice query_heap_choice(const struct query *query, enum heap_measure measure);

/** NULL unless `name` is that of a gap. */
const char *query_gap_advice(const struct query *query, name_id name);
/** The end of the recording, or of its last sample if that is later. */
uint64_t recording_end(const struct profile *profile);

static inline const char *thread_name(const struct profile *profile,
                                      const struct profile_thread *thread)
{
    return thread->name ? profile_string(profile, thread->name) : "[unnamed]";
}
