#include "report/export/selection.h"

#include "base/map.h"
#include "profile/query/call_walk.h"
#include "profile/query/quality.h"
#include "profile/query/tables/folded.h"
#include "profile/query/tables/markers.h"

#define MOST_CALLS_IN_ORDER 500000

static int compare_samples(const void *left, const void *right)
{
    const struct selected_sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->path, b->path);
}

static int compare_markers(const void *left, const void *right)
{
    const struct profile_marker *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->name, b->name);
}

static void sort_samples(struct selected_thread *thread)
{
    size_t sorted = 1;
    while (sorted < thread->samples.count &&
           thread->samples.items[sorted - 1].time <= thread->samples.items[sorted].time)
        sorted++;
    if (sorted < thread->samples.count)
        vector_sort(&thread->samples, compare_samples);
}

/** An exec starts another process under the same pid, so the latest main thread counts. */
static void list_threads(struct selection *selection)
{
    const struct profile *profile = selection->query->profile;
    SCOPED(map_deinit) struct map mains = { 0 };
    vector_for_each (thread, &profile->threads)
        if (thread_names_process(thread) && !map_get(&mains, thread->pid))
            map_put(&mains, thread->pid, thread);
    vector_for_each (thread, &profile->threads) {
        if (thread_names_process(thread) || !map_get(&mains, thread->pid))
            map_put(&mains, thread->pid, thread);
        vector_push(&selection->threads,
                    { .thread = thread, .process = map_get(&mains, thread->pid) });
    }
}

/** That of a sampled wait shows only in its leaf. */
static enum sample_state state_of(const struct profile *profile,
                                  const struct profile_sample *sample)
{
    if (sample->state != SAMPLE_TAKEN || !fills_wall_time(profile, sample))
        return sample->state;
    enum frame_kind kind = profile->frames.items[profile->stacks.items[sample->stack].frame].kind;
    return kind == FRAME_KIND_BLOCKED    ? SAMPLE_BLOCKED
           : kind == FRAME_KIND_RUNNABLE ? SAMPLE_RUNNABLE
                                         : SAMPLE_UNSEEN;
}

static void add_samples(struct selection *selection)
{
    struct query *query = selection->query;
    const struct samples *samples = query_samples(query);
    bool has_calls = query_has_call_counts(query);
    vector_for_each (sample, samples) {
        struct kept kept = query_keep(query, sample);
        uint64_t count = !fills_wall_time(query->profile, sample);
        if (has_calls) {
            const struct profile_call_sum *sum = &query->sums->items[sample - samples->items];
            count = query_keeps_calls(query, sum) ? sum->stats.calls : 0;
        }
        uint64_t weight = has_calls && query->filter->count_calls ? count : kept.weight;
        if (kept.path && weight)
            vector_push(&selection->threads.items[sample->thread].samples,
                        { MAX(sample->time, query->time.from), weight, count, kept.stack, kept.path,
                          state_of(query->profile, sample) });
    }
}

static void add_stretch(const struct profile_sample *stretch, path_id path, void *context)
{
    struct selection *selection = context;
    vector_push(&selection->threads.items[stretch->thread].samples,
                { stretch->time, stretch->weight, 0, stretch->stack, path, SAMPLE_TAKEN });
}

static bool has_few_calls(const struct query *query)
{
    uint64_t calls = 0;
    vector_for_each (stats, &query->calls)
        calls += stats->calls;
    return calls <= MOST_CALLS_IN_ORDER;
}

static void drop_light_stacks(struct selection *selection, double least_share)
{
    SCOPED(vector_guard) struct folded_stacks stacks = { 0 };
    query_folded(selection->query, &stacks);
    uint64_t all = folded_weight(&stacks);
    vector_for_each (thread, &selection->threads) {
        struct folded_stack key = { .thread = folded_thread(selection->query, thread->thread) };
        size_t kept = 0;
        vector_for_each (sample, &thread->samples) {
            key.path = sample->path;
            const struct folded_stack *stack =
                bsearch(&key, stacks.items, stacks.count, sizeof key, folded_compare);
            if (stack && share_of(stack->weight, all) >= least_share)
                thread->samples.items[kept++] = *sample;
        }
        thread->samples.count = kept;
    }
}

static void add_markers(struct selection *selection)
{
    SCOPED(marker_groups_deinit) struct marker_groups groups;
    marker_groups_init(&groups, selection->query, selection->query->time);
    vector_sort(&groups.markers, compare_markers);
    vector_for_each (marker, &groups.markers) {
        struct marker_vector *markers = marker->thread == NO_THREAD
                                            ? &selection->own_markers
                                            : &selection->threads.items[marker->thread].markers;
        vector_push(markers, *marker);
    }
}

void selection_init(struct selection *selection, const struct export_job *job,
                    enum call_detail detail)
{
    struct query *query = job->query;
    bool counts_calls = query_has_call_counts(query) && query->filter->count_calls;
    bool in_stretches = query_has_single_calls(query) && !counts_calls &&
                        detail == CALLS_AS_STRETCHES && has_few_calls(query);
    *selection = (struct selection){
        .query = query,
        .has_times = in_stretches || measure_is_unwound(&query->measure),
        .unit = counts_calls ? UNIT_EVENTS : query->measure.unit,
    };
    for (uint64_t scale = query->measure.weight_per_count; scale >= 10; scale /= 10)
        selection->decimals++;
    list_threads(selection);
    if (in_stretches)
        query_each_stretch(query, query->time, add_stretch, selection);
    else
        add_samples(selection);
    if (job->least_share > 0)
        drop_light_stacks(selection, job->least_share);
    add_markers(selection);

    size_t kept = 0;
    vector_for_each (thread, &selection->threads) {
        sort_samples(thread);
        if (thread->samples.count || thread->markers.count)
            selection->threads.items[kept++] = *thread;
        else
            vector_deinit(&thread->samples);
    }
    selection->threads.count = kept;
}

void selection_deinit(struct selection *selection)
{
    vector_for_each (thread, &selection->threads) {
        vector_deinit(&thread->samples);
        vector_deinit(&thread->markers);
    }
    vector_deinit(&selection->threads);
    vector_deinit(&selection->own_markers);
}

/** Takes over `text`. */
static void add_remark(struct remarks *remarks, const char *topic, char *text)
{
    if (*text)
        vector_push(remarks, { topic, text });
    else
        free(text);
}

void remarks_init(struct remarks *remarks, const struct query *query)
{
    const struct profile *profile = query->profile;
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(profile, query->measure.id);
    *remarks = (struct remarks){ 0 };
    add_remark(remarks, "Target", describe_target(profile));
    add_remark(remarks, "Recorded", describe_samples(profile, &counts));
    if (measure_is_unwound(&query->measure))
        add_remark(remarks, "Stacks", describe_stacks(&counts));
    add_remark(remarks, "Filter", filter_describe(query->filter));
    if (query->gaps.total_ns)
        add_remark(remarks, "Unsampled",
                   xasprintf("%s of CPU time", format_duration(query->gaps.total_ns).text));
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, profile, &counts);
    vector_for_each (warning, &warnings)
        add_remark(remarks, "Note", TAKE(warning->cause));
}

void remarks_deinit(struct remarks *remarks)
{
    vector_for_each (remark, remarks)
        free(remark->text);
    vector_deinit(remarks);
}
