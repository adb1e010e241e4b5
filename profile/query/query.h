// A profile under a filter. Every view is made from one, so that all views agree.
#pragma once

#include "base/units.h"
#include "profile/memory/tally.h"
#include "profile/query/filter.h"
#include "profile/query/gaps.h"
#include "profile/query/paths.h"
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
    /**
     * Set it for a single run whose only view is a top-down tree of the calls with this share or
     * more. A lighter path may then stand for all that it calls.
     */
    double tree_share;

    // What query_run() has found.
    struct time_range time;
    /** By path. Paths past its end have none. */
    struct weights_vector weights;
    uint64_t samples;
    /** Of the samples and the gaps: what all shares are shares of. */
    uint64_t weight;
    struct gaps gaps;
    const struct filter *filter;
    struct span_cover spans;
    /** For a trace: its sums within the run's times, and by path those that pass. See calls.h. */
    const struct call_sums *sums;
    VECTOR(struct call_stats) calls;

    // Private.
    struct call_sums clipped_sums;
    struct samples summed_samples;
    /** Its functions are cut from the stacks; 0 to keep them. */
    module_id hidden_kernel;
    /** By thread id. */
    struct byte_vector admitted_threads;
    /** By stack id; 0 until it is needed. */
    struct u32_vector path_of_stack;
    struct u32_vector unresolved_stacks;
    /** By frame id: its name if it has only one, else 0. It spares three loads a stack. */
    struct u32_vector only_names;
    /** With `no_inline`: the places that are left, and by frame id where its own begin. */
    VECTOR(struct profile_place) bare_places;
    struct u32_vector first_bare_places;
    /** Which of the filter's patterns each name and each path matches, as bits. */
    struct u32_vector name_matches;
    struct u32_vector path_matches;
    uint32_t wanted_matches;
    /** What the paths were made with. */
    bool collapse_recursion;
    bool no_inline;
    size_t place_count;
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
/** Weighs a tally in place of the samples. Only views of paths can follow. */
void query_run_tally(struct query *query, const struct tally *tally);
/** Call it after the profile's stacks have been renumbered. */
void query_forget_stacks(struct query *query);

/**
 * What to give to query_keep(). A trace has one for each of the run's `sums`, whose weight is self
 * time, and whose own time means nothing.
 */
static inline const struct samples *query_samples(const struct query *query)
{
    return profile_is_trace(query->profile) ? &query->summed_samples : &query->profile->samples;
}

static inline struct weights query_weights(const struct query *query, path_id path)
{
    return path < query->weights.count ? query->weights.items[path] : (struct weights){ 0 };
}

/** A frame's places as the filter reads them, the outermost first. */
static inline const struct profile_place *query_places(const struct query *query, frame_id id,
                                                       size_t *count_ret)
{
    if (query->no_inline) {
        const uint32_t *first = &query->first_bare_places.items[id];
        *count_ret = first[1] - first[0];
        return &query->bare_places.items[*first];
    }
    const struct profile_frame *frame = &query->profile->frames.items[id];
    *count_ret = frame->place_count;
    return &query->profile->places.items[frame->first_place];
}

/** The tables of a large profile outgrow the caches. Loops over them prefetch this far ahead. */
#define ROWS_AHEAD 32

/** What a filter leaves of a sample. */
struct kept {
    /** PATH_ROOT if it leaves nothing. */
    path_id path;
    stack_id stack;
    uint64_t weight;
};

// Private to query_keep_in().
path_id query_resolve(struct query *query, stack_id stack);
stack_id query_cut_kernel(const struct query *query, stack_id stack);
bool query_path_passes(struct query *query, path_id path);

static inline uint64_t weight_within(const struct profile_sample *sample, struct time_range time)
{
    if (sample->state == SAMPLE_TAKEN)
        return time_range_contains(time, sample->time) ? sample->weight : 0;
    uint64_t from = MAX(sample->time, time.from);
    uint64_t to = MIN(sample->time + sample->weight, time.to ? time.to : UINT64_MAX);
    return to > from ? to - from : 0;
}

/** `time` takes the place of the run's. The profile must not have grown since the run. */
static inline struct kept query_keep_in(struct query *query, const struct profile_sample *sample,
                                        struct time_range time)
{
    struct kept kept = { .stack = sample->stack, .weight = weight_within(sample, time) };
    // A trace's sums have been cut to the spans already.
    if (UNLIKELY(query->spans.count) && !profile_is_trace(query->profile))
        kept.weight = span_cover_weight(&query->spans, sample, time);
    if (!kept.weight || !query->admitted_threads.items[sample->thread] ||
        (sample->state != SAMPLE_TAKEN && !query->filter->wall))
        return kept;
    if (query->hidden_kernel)
        kept.stack = query_cut_kernel(query, kept.stack);
    path_id path = query->path_of_stack.items[kept.stack];
    if (!path)
        path = query_resolve(query, kept.stack);
    if (!query->filter->patterns.count || query_path_passes(query, path))
        kept.path = path;
    return kept;
}

static inline struct kept query_keep(struct query *query, const struct profile_sample *sample)
{
    return query_keep_in(query, sample, query->time);
}

/** How much of the user's eye a share deserves. */
enum heat {
    HEAT_NONE,
    HEAT_LOW,
    HEAT_MEDIUM,
    HEAT_HIGH
};

static inline enum heat heat_of(uint64_t weight, uint64_t whole)
{
    double share = share_of(weight, whole);
    return (enum heat)((weight > 0) + (share >= 0.03) + (share >= 0.15));
}

struct short_text format_weight(const struct profile *profile, uint64_t weight);
/** The end of the recording, or of its last sample if that is later. */
uint64_t recording_end(const struct profile *profile);

static inline const char *thread_name(const struct profile *profile,
                                      const struct profile_thread *thread)
{
    return thread->name ? profile_string(profile, thread->name) : "[unnamed]";
}
