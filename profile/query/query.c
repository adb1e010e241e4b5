#include "profile/query/query.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/preludes.h"
#include "profile/query/clip.h"
#include "profile/query/light_frames.h"
#include "profile/query/shape/ownership.h"

// In a set of matches, the patterns to ignore share a bit, as do the roots. Each focus has its own.
enum {
    MATCHES_IGNORED = 1,
    MATCHES_ROOT = 2,
    MATCHES_FIRST_FOCUS = 4,
};

void query_init(struct query *query, struct profile *profile, struct name_style style)
{
    *query = (struct query){ .profile = profile,
                             .places.profile = profile,
                             .may_grow = !profile->facts.finished,
                             .measure = measure_of(profile, MAIN_MEASURE) };
    profile_split_renamed_threads(profile);
    names_init(&query->names, profile, style);
    paths_init(&query->paths);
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
    vector_deinit(&query->path_of_stack);
    vector_deinit(&query->unresolved_stacks);
    vector_deinit(&query->only_names);
    frame_places_deinit(&query->places);
    vector_deinit(&query->name_matches);
    vector_deinit(&query->stack_matches);
    shaper_deinit(&query->shaper);
    free(query->shape_text);
    vector_deinit(&query->depths);
}

void query_forget_stacks(struct query *query)
{
    paths_clear(&query->paths);
    query->path_of_stack.count = query->only_names.count = query->depths.count = 0;
    shaper_deinit(&query->shaper);
    query->hidden_path = PATH_ROOT;
    frame_places_deinit(&query->places);
}

static path_id enter(struct query *query, path_id path, name_id name)
{
    return query->collapse_recursion ? paths_child_collapsed(&query->paths, path, name)
                                     : paths_child(&query->paths, path, name);
}

static uint32_t depth_of(struct query *query, path_id path)
{
    struct u32_vector *depths = &query->depths;
    vector_extend_to(depths, PATH_ROOT + 1);
    while (depths->count <= path)
        vector_push(depths, depths->items[query->paths.items[depths->count].parent] + 1);
    return depths->items[path];
}

static bool shows(struct query *query, path_id path, const struct profile_place *place)
{
    function_id caller = query->names.all.items[query->paths.items[path].name].function;
    uint32_t depth = path == query->hidden_path ? 0 : depth_of(query, path);
    return shaper_shows(&query->shaper, depth, caller, place->function);
}

static path_id enter_shown_places(struct query *query, path_id path, frame_id frame)
{
    size_t count;
    const struct profile_place *places = places_of_frame(&query->places, frame, &count);
    for (size_t i = 0; i < count; i++)
        if (shows(query, path, &places[i]))
            path = enter(query, path == query->hidden_path ? PATH_ROOT : path,
                         name_of_place(&query->names, &places[i]));
    return path ?: query->hidden_path;
}

static path_id enter_frame(struct query *query, path_id path, frame_id frame)
{
    if (UNLIKELY(query->hidden_path))
        return enter_shown_places(query, path, frame);
    if (query->only_names.items[frame])
        return enter(query, path, query->only_names.items[frame]);
    size_t count;
    const struct profile_place *places = places_of_frame(&query->places, frame, &count);
    for (size_t i = 0; i < count; i++)
        path = enter(query, path, name_of_place(&query->names, &places[i]));
    return path;
}

static void list_only_names(struct query *query)
{
    while (query->only_names.count < query->profile->frames.count) {
        frame_id frame = (frame_id)query->only_names.count;
        names_note_kind(&query->names, &query->profile->frames.items[frame]);
        size_t count;
        const struct profile_place *places = places_of_frame(&query->places, frame, &count);
        vector_push(&query->only_names,
                    count == 1 ? name_of_place(&query->names, places) : NO_NAME);
    }
}

/** When all stacks will be needed, taking them in order lets their loads overlap. */
static void resolve_all(struct query *query)
{
    const struct profile_stack *stacks = query->profile->stacks.items;
    path_id *known = query->path_of_stack.items;
    SCOPED(free_guard)
    bool *is_light =
        query->tree_share > 0 && !query->collapse_recursion && !query->hidden_path
            ? find_light_frames(&query->places, &query->names, query->measure.id, query->tree_share)
            : NULL;
    SCOPED(vector_guard) struct byte_vector ends_early = { 0 }; // by path
    for (stack_id id = STACK_BUILT_IN_COUNT; id < query->profile->stacks.count; id++) {
        if (id + 2 * ROWS_AHEAD < query->profile->stacks.count) {
            __builtin_prefetch(&known[stacks[id + 2 * ROWS_AHEAD].parent]);
            struct profile_stack soon = stacks[id + ROWS_AHEAD];
            if (known[soon.parent])
                paths_prefetch(&query->paths, known[soon.parent],
                               query->only_names.items[soon.frame]);
        }
        stack_id parent = stacks[id].parent;
        path_id path = parent && !known[parent] ? query_resolve(query, parent) : known[parent];
        if (path < ends_early.count && ends_early.items[path]) {
            known[id] = path;
            continue;
        }
        known[id] = path = enter_frame(query, path, stacks[id].frame);
        if (is_light && is_light[stacks[id].frame]) {
            vector_extend_to(&ends_early, path + 1);
            ends_early.items[path] = true;
        }
    }
}

path_id query_resolve(struct query *query, stack_id stack)
{
    if (stack == STACK_ROOT)
        return paths_child(&query->paths, PATH_ROOT,
                           names_intern_state(&query->names, "[unknown]", FRAME_KIND_UNKNOWN));

    const struct profile_stack *stacks = query->profile->stacks.items;
    path_id *known = query->path_of_stack.items;
    struct u32_vector *unresolved = &query->unresolved_stacks;
    for (; stack != STACK_ROOT && !known[stack]; stack = stacks[stack].parent)
        vector_push(unresolved, stack);
    path_id path = known[stack];
    while (unresolved->count) {
        stack = unresolved->items[--unresolved->count];
        known[stack] = path = enter_frame(query, path, stacks[stack].frame);
    }
    return path;
}

bool query_shows_call(struct query *query, stack_id stack)
{
    if (!query->hidden_path || stack == STACK_ROOT)
        return true;
    struct profile_stack call = query->profile->stacks.items[stack];
    size_t count;
    return shows(query, call.parent ? query_path(query, call.parent) : PATH_ROOT,
                 places_of_frame(&query->places, call.frame, &count));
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

static uint32_t match_bit(const struct filter *filter, const struct pattern *pattern)
{
    return pattern->ignore ? MATCHES_IGNORED
                           : (uint32_t)MATCHES_FIRST_FOCUS << (pattern - filter->patterns.items);
}

static uint32_t match_name(struct query *query, name_id name)
{
    const struct filter *filter = query->filter;
    struct u32_vector *names = &query->name_matches;
    while (names->count <= name) {
        struct spelling text = name_spelling(&query->names, (name_id)names->count);
        uint32_t matches = any_pattern_matches(&filter->shape.roots, text) ? MATCHES_ROOT : 0;
        vector_for_each (pattern, &filter->patterns)
            if (pattern_matches_function(pattern, text))
                matches |= match_bit(filter, pattern);
        vector_push(names, matches);
    }
    return names->items[name];
}

static void match_all_stacks(struct query *query)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) uint32_t *frames = xcalloc(profile->frames.count, sizeof *frames);
    for (frame_id frame = 0; frame < profile->frames.count; frame++) {
        size_t count;
        const struct profile_place *places = all_places_of_frame(&query->places, frame, &count);
        for (size_t i = 0; i < count; i++)
            frames[frame] |= match_name(query, name_of_place(&query->names, &places[i]));
    }
    vector_extend_to(&query->stack_matches, profile->stacks.count);
    uint32_t *matches = query->stack_matches.items;
    for (stack_id id = STACK_ROOT + 1; id < profile->stacks.count; id++)
        matches[id] =
            matches[profile->stacks.items[id].parent] | frames[profile->stacks.items[id].frame];
}

bool query_match_stack(struct query *query, stack_id stack)
{
    uint32_t matches = query->stack_matches.items[stack];
    if (stack == STACK_ROOT || query->hidden_path) {
        // These two have names that no frame has.
        path_id path = query_path(query, stack);
        if (stack == STACK_ROOT || path == query->hidden_path)
            matches |= match_name(query, query->paths.items[path].name);
    }
    return matches == query->wanted_matches;
}

bool *query_own_functions(const struct query *query)
{
    SCOPED(names_deinit) struct names shortened;
    names_init(&shortened, query->profile, (struct name_style){ 0 });
    const struct names *names = &query->names;
    if (names->style.full) {
        names_update(&shortened);
        names = &shortened;
    }
    SCOPED(free_guard) const char **texts = xcalloc(names->of_function.count, sizeof *texts);
    for (size_t id = 0; id < names->of_function.count; id++)
        texts[id] = name_plain_text(names, names->of_function.items[id]);
    return find_own_functions(query->profile, texts);
}

static void apply_shape(struct query *query, const struct shape *shape, bool hides_allocators)
{
    const struct u32_vector *names = &query->names.of_function;
    SCOPED(free_guard) struct spelling *texts = xcalloc(names->count, sizeof *texts);
    for (size_t id = 0; id < names->count; id++)
        texts[id] = name_spelling(&query->names, names->items[id]);
    SCOPED(free_guard) bool *is_own = shape->mine ? query_own_functions(query) : NULL;
    shaper_init(&query->shaper, shape, query->profile, texts, is_own);
    for (size_t id = 0; hides_allocators && id < names->count; id++)
        if (query->shaper.roles.items[id] == SHAPE_SHOWN && is_allocator_function(texts[id].plain))
            query->shaper.roles.items[id] = SHAPE_HIDDEN;
    query->hidden_path = paths_child(
        &query->paths, PATH_ROOT, names_intern_state(&query->names, HIDDEN_NAME, FRAME_KIND_OTHER));
}

/** Keeps the paths of earlier runs if they would come out the same. */
static void prepare_paths(struct query *query, const struct filter *filter)
{
    const struct profile *profile = query->profile;
    // Calls that are counted have frames of their own, even if they were inlined.
    bool no_inline = filter->no_inline || query->sums;
    char *shape_text = xstrdup("");
    bool hides_allocators = query->measure.kind == MEASURE_HEAP && !filter->runtime_frames;
    text_append(&shape_text, "", "%s", hides_allocators ? "heap" : "");
    shape_describe(&filter->shape, &shape_text);
    // New places may be new names for frames that are on paths already.
    if (query->place_count != profile->places.count || query->places.no_inline != no_inline ||
        query->places.keeps_machinery != filter->runtime_frames ||
        query->collapse_recursion != filter->collapse_recursion ||
        strcmp(query->shape_text ?: "", shape_text) != 0)
        query_forget_stacks(query);
    query->place_count = profile->places.count;
    query->places.no_inline = no_inline;
    query->places.keeps_machinery = filter->runtime_frames;
    query->collapse_recursion = filter->collapse_recursion;
    free(query->shape_text);
    query->shape_text = shape_text;

    bool is_fresh = !query->path_of_stack.count;
    vector_extend_to(&query->path_of_stack, profile->stacks.count);
    frame_places_update(&query->places);
    list_only_names(query);
    if (is_fresh && (hides_allocators || !shape_shows_all(&filter->shape)))
        apply_shape(query, &filter->shape, hides_allocators);
    if (is_fresh && profile->facts.finished && filter_keeps_all(filter))
        resolve_all(query);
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
    query->name_matches.count = 0;
    query->wanted_matches = filter->shape.roots.count ? MATCHES_ROOT : 0;
    vector_for_each (pattern, &filter->patterns)
        query->wanted_matches |= pattern->ignore ? 0 : match_bit(filter, pattern);
    if (filter_picks_stacks(filter))
        match_all_stacks(query);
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
    return query_weights(query, path).total && query_shows_call(query, stack) ? path : PATH_ROOT;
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
    vector_for_each (sample, samples) {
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
            add_weight(query, query_resolve(query, stack), weights->items[stack]);
    query->samples = samples;
    end_run(query);
    if (!filter->wall)
        add_all_gaps(query);
}

uint64_t *query_heap_margins(struct query *query)
{
    if (query->measure.kind != MEASURE_HEAP)
        return NULL;
    SCOPED(free_guard) double *variances = xcalloc(query->names.all.count, sizeof *variances);
    vector_for_each (sample, &query->heap.samples) {
        path_id path = query_keep(query, sample).path;
        if (path) {
            variances[query->paths.items[path].name] += heap_sample_variance(&query->heap, sample);
            variances[NO_NAME] += heap_sample_variance(&query->heap, sample);
        }
    }
    if (variances[NO_NAME] == 0)
        return NULL;
    uint64_t *margins = xcalloc(query->names.all.count, sizeof *margins);
    for (name_id name = 0; name < query->names.all.count; name++)
        margins[name] = margin_of_variance(variances[name]);
    return margins;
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
