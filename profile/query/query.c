#include "profile/query/query.h"

#include "base/alloc.h"
#include "profile/preludes.h"
#include "profile/query/clip.h"
#include "profile/query/paths/light_frames.h"

void query_init(struct query *query, struct profile *profile, struct name_style style)
{
    *query = (struct query){ .profile = profile,
                             .may_grow = !profile->facts.finished,
                             .measure = measure_of(profile, MAIN_MEASURE) };
    profile_split_renamed_threads(profile);
    names_init(&query->names, profile, style);
    paths_init(&query->paths);
    resolver_init(&query->resolver, &query->names, &query->paths);
}

void query_deinit(struct query *query)
{
    names_deinit(&query->names);
    paths_deinit(&query->paths);
    vector_deinit(&query->weights);
    vector_deinit(&query->calls);
    vector_deinit(&query->clipped_sums);
    vector_deinit(&query->summed_samples);
    heap_samples_deinit(&query->heap);
    span_cover_deinit(&query->spans);
    vector_deinit(&query->admitted_threads);
    resolver_deinit(&query->resolver);
    matcher_deinit(&query->matcher);
    sweep_deinit(&query->sweep);
}

stack_id query_leave_kernel(const struct query *query, stack_id stack)
{
    const struct profile *profile = query->profile;
    while (stack != STACK_ROOT &&
           profile->frames.items[profile->stacks.items[stack].frame].kind == FRAME_KIND_KERNEL)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

static bool has_kernel_frames(const struct profile *profile)
{
    vector_for_each (frame, &profile->frames)
        if (frame->kind == FRAME_KIND_KERNEL)
            return true;
    return false;
}

static void prepare_paths(struct query *query, const struct filter *filter)
{
    struct resolver *resolver = &query->resolver;
    struct path_rules rules = {
        .shape = &filter->shape,
        // Calls that are counted have frames of their own, even if they were inlined.
        .no_inline = filter->no_inline || query->sums,
        .keeps_machinery = filter->runtime_frames,
        .collapse_recursion = filter->collapse_recursion,
        .hides_allocators = query->measure.kind == MEASURE_HEAP && !filter->runtime_frames,
    };
    if (!resolver_prepare(resolver, rules))
        return;
    // Whether a call counts depends on the weight of its whole path.
    if (query->allows_doubles && !query->sums) {
        sweep_resolve_all(&query->sweep, resolver);
        return;
    }
    if (!query->profile->facts.finished || !filter_keeps_all(filter))
        return;
    bool prunes = query->tree_share > 0 && !rules.collapse_recursion && !resolver->hidden_path;
    SCOPED(free_guard)
    bool *is_light = prunes ? find_light_frames(&resolver->places, &query->names, query->measure.id,
                                                query->tree_share)
                            : NULL;
    resolver_resolve_all(resolver, is_light);
}

static void begin_run(struct query *query, const struct filter *filter)
{
    struct profile *profile = query->profile;
    profile_fill_unnamed_frames(profile);
    if (query->may_grow)
        profile_split_renamed_threads(profile);
    query->may_grow = !profile->facts.finished;
    names_update(&query->names);
    query->measure = measure_of(profile, filter_measure(filter, profile));
    query->kept_measures = 1U << query->measure.id;
    if (filter->wall && query->measure.intervals)
        query->kept_measures |= 1U << query->measure.intervals;
    query->sums = query->measure.kind == MEASURE_CALLS ? &profile->call_sums : NULL;
    query->calls.count = 0;
    prepare_paths(query, filter);

    query->filter = filter;
    query->hides_kernel = filter->wall && has_kernel_frames(profile);
    query->gaps = (struct gaps){ 0 };
    span_cover_update(&query->spans, profile, filter);
    filter_admit_threads(filter, profile, &query->admitted_threads);
    drop_empty_preludes(profile, query->kept_measures, &query->admitted_threads);
    matcher_update(&query->matcher, &query->resolver, filter);
    query->weights.count = query->samples = 0;
}

static inline void add_weight(struct query *query, path_id path, uint64_t weight)
{
    if (UNLIKELY(path >= query->weights.count))
        vector_extend_to(&query->weights, query->paths.count);
    query->weights.items[path].self += weight;
}

static void end_run(struct query *query)
{
    vector_extend_to(&query->weights, query->paths.count);
    struct weights *weights = query->weights.items;
    for (size_t path = query->paths.count - 1; path > PATH_ROOT; path--) {
        weights[path].total += weights[path].self;
        weights[query->paths.items[path].parent].total += weights[path].total;
    }
    query->weight = weights[PATH_ROOT].total;
    if (query->measure.weight_per_count)
        query->samples = whole_count(&query->measure, query->weight);
}

static void add_gaps(struct query *query, const struct gaps *gaps)
{
    // Sampling itself is off by this much.
    uint64_t least = 2 * query->measure.period_ns;
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        uint64_t ns = gaps->ns[cause];
        if (ns <= least)
            continue;
        query->gap_names[cause] =
            names_intern_state(&query->names, gap_texts[cause].name, FRAME_KIND_UNSAMPLED);
        path_id path = paths_child(&query->paths, PATH_ROOT, query->gap_names[cause]);
        add_weight(query, path, ns);
        query->weights.items[path].total = query->gaps.ns[cause] = ns;
        query->gaps.total_ns += ns;
        query->weight = query->weights.items[PATH_ROOT].total += ns;
    }
}

void query_kept_times(const struct query *query, thread_id thread, struct time_ranges *ret)
{
    ret->count = 0;
    if (!query->admitted_threads.items[thread])
        return;
    struct time_range time = { query->time.from, query->time.to ?: UINT64_MAX };
    if (!query->spans.count) {
        vector_push(ret, time);
        return;
    }
    vector_for_each (span, &query->spans.items[thread])
        if (span->to > time.from && span->from < time.to)
            vector_push(ret, { MAX(span->from, time.from), MIN(span->to, time.to) });
}

void query_kept_cover(const struct query *query, struct span_cover *ret)
{
    vector_extend_to(ret, query->profile->threads.count);
    for (thread_id id = 0; id < ret->count; id++)
        query_kept_times(query, id, &ret->items[id]);
}

/** Makes a sample of each sum, at a time that the run keeps. */
static void sum_calls(struct query *query)
{
    SCOPED(span_cover_deinit) struct span_cover times = { 0 };

    // The stored sums have no times, by which to tell a thread's names apart.
    if (query->time.from || query->time.to || query->spans.count ||
        (query->profile->renames.count && query_has_single_calls(query))) {
        query_kept_cover(query, &times);
        clip_calls(query->profile, &times, &query->clipped_sums);
        query->sums = &query->clipped_sums;
    }
    query->summed_samples.count = 0;
    vector_for_each (sum, query->sums)
        vector_push(&query->summed_samples,
                    { .time = times.count ? times.items[sum->thread].items->from : 0,
                      .weight = sum->self,
                      .stack = sum->stack,
                      .thread = sum->thread });
}

path_id query_path_of_call(struct query *query, stack_id stack)
{
    // A caller counts for the sake of what passes the patterns under it.
    path_id path = query_path(query, stack);
    return query_weights(query, path).total && resolver_shows_call(&query->resolver, stack)
               ? path
               : PATH_ROOT;
}

static void count_calls(struct query *query)
{
    vector_extend_to(&query->calls, query->weights.count);
    vector_for_each (sum, query->sums) {
        path_id path = query_path_of_call(query, sum->stack);
        if (path && query->admitted_threads.items[sum->thread])
            call_stats_add(&query->calls.items[path], sum->stats);
    }
}

struct heap_choice query_heap_choice(const struct query *query, enum heap_measure measure)
{
    return (struct heap_choice){ measure, query->time.from, query->time.to,
                                 query->admitted_threads.items };
}

static void run_within(struct query *query, const struct filter *filter, struct time_range time)
{
    begin_run(query, filter);
    query->time = time;
    if (query->sums)
        sum_calls(query);
    if (query->measure.kind == MEASURE_HEAP)
        heap_samples_find(
            &query->heap, query->profile, query->measure.id,
            query_heap_choice(query, heap_measure_of(query->profile, query->measure.id)));
    const struct samples *samples = query_samples(query);
    vector_extend_to(&query->weights, query->paths.count);
    vector_for_each (sample, samples) {
        __builtin_prefetch(query->weights.items + query_path_ahead(query, samples, sample), 1);
        struct kept kept = query_keep(query, sample);
        if (kept.path) {
            add_weight(query, kept.path, kept.weight);
            query->samples++;
        }
    }
    end_run(query);
    if (query->sums)
        count_calls(query);
}

static void add_all_gaps(struct query *query)
{
    struct gaps gaps =
        gaps_find(query->profile, &query->measure, &query->profile->facts, query->weight);
    add_gaps(query, &gaps);
}

void query_run(struct query *query, const struct filter *filter)
{
    run_within(query, filter, filter->time);
    if (filter_keeps_all(filter) && !filter->wall)
        add_all_gaps(query);
}

void query_run_stretch(struct query *query, const struct filter *filter,
                       const struct stretch *stretch)
{
    struct time_range time = filter->time.from || filter->time.to ? filter->time : stretch->time;
    time.to = time.to ? MIN(time.to, stretch->time.to) : stretch->time.to;
    run_within(query, filter, time);
    if (filter_keeps_all(filter) && !filter->wall && query->measure.is_cpu_time)
        add_gaps(query, &stretch->gaps);
}

void query_run_weights(struct query *query, const struct filter *filter,
                       const struct u64_vector *weights, uint64_t samples)
{
    begin_run(query, filter);
    for (stack_id stack = 0; stack < weights->count; stack++)
        if (weights->items[stack])
            add_weight(query, query_path(query, stack), weights->items[stack]);
    query->samples = samples;
    end_run(query);
    if (!filter->wall)
        add_all_gaps(query);
}

const char *query_gap_advice(const struct query *query, name_id name)
{
    for (enum gap_cause cause = 0; name && cause < GAP_CAUSE_COUNT; cause++)
        if (name == query->gap_names[cause])
            return gap_texts[cause].advice;
    return NULL;
}

uint64_t recording_end(const struct profile *profile)
{
    uint64_t end = MAX(profile->facts.wall_ns, 1);
    vector_for_each (sample, &profile->samples)
        end = MAX(end, sample->time + (sample->state == SAMPLE_TAKEN ? 1 : sample->weight));
    vector_for_each (block, &profile->blocks)
        end = MAX(end, block->time + 1);
    return end;
}
