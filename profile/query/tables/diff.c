#include "profile/query/tables/diff.h"

#include <math.h>

#include "base/alloc.h"
#include "profile/query/tables/hotspots.h"

// Thousands of functions are tested at once, so the bar is high: four standard deviations.
#define SIGNIFICANT_VARIANCES 16.0
// Caches and neighbours make two runs differ by about this much, however many samples they have.
#define RUN_TO_RUN_SPREAD 0.04
// Longer paths with this much of a path's change account for it.
#define ACCOUNTING_SHARE 0.8

/** Whether the first process outlived the recording. */
static bool stopped_early(const struct query *query)
{
    vector_for_each (thread, &query->profile->threads)
        if (!thread->end && thread->pid == query->profile->threads.items->pid)
            return true;
    return false;
}

static uint64_t covered_ns(const struct query *query)
{
    uint64_t end = query->profile->facts.wall_ns;
    end = query->time.to ? MIN(end, query->time.to) : end;
    return end - MIN(end, MAX(query->time.from, query->profile->facts.ready_ns));
}

static double choose_scale(const struct query *old, const struct query *new, bool normalize)
{
    if (normalize && old->weight && new->weight)
        return share_of(new->weight, old->weight);
    if ((stopped_early(old) || stopped_early(new)) && covered_ns(old) && covered_ns(new))
        return MIN(share_of(covered_ns(new), covered_ns(old)),
                   share_of(INT64_MAX, old->weight | 1));
    return 1;
}

static name_id new_name(struct diff *diff, name_id old_name)
{
    while (diff->new_names.count <= old_name)
        vector_push(&diff->new_names,
                    names_intern(&diff->new->names,
                                 name_text(&diff->old->names, (name_id)diff->new_names.count)));
    return diff->new_names.items[old_name];
}

void diff_init(struct diff *diff, struct query *old, struct query *new, bool normalize)
{
    *diff = (struct diff){ .old = old, .new = new, .scale = choose_scale(old, new, normalize) };
    new_name(diff, (name_id)old->names.all.count - 1);
    vector_push(&diff->new_paths, PATH_ROOT);
    for (path_id id = 1; id < old->paths.count; id++) {
        const struct path *path = &old->paths.items[id];
        vector_push(&diff->new_paths, paths_child(&new->paths, diff->new_paths.items[path->parent],
                                                  new_name(diff, path->name)));
    }
}

void diff_deinit(struct diff *diff)
{
    vector_deinit(&diff->new_paths);
    vector_deinit(&diff->new_names);
}

static double square(double value)
{
    return value * value;
}

/** How many samples the query's weight is worth. */
static double sample_size(const struct query *query)
{
    if (query_has_call_counts(query)) // timing every call has no noise of sampling
        return (double)query->weight;
    return (double)query->samples * share_of(query->weight, query->weight - query->gaps.total_ns);
}

struct change diff_judge(const struct diff *diff, uint32_t id, uint64_t old, uint64_t new)
{
    double scaled = (double)old * diff->scale, difference = (double)new - scaled;
    double old_size = sample_size(diff->old), new_size = sample_size(diff->new);
    if (!diff->old->weight || !diff->new->weight) { // there are no shares to compare
        double samples =
            share_of(old + new, diff->old->weight + diff->new->weight) * (old_size + new_size);
        return (struct change){ id, old, new, difference,
                                .verdict = samples > SIGNIFICANT_VARIANCES ? VERDICT_CHANGED
                                                                           : VERDICT_NOISE };
    }
    double old_share = share_of(old, diff->old->weight),
           new_share = share_of(new, diff->new->weight);
    double pooled = (old_share * old_size + new_share * new_size) / (old_size + new_size);
    double spread = pooled * (1 - pooled);
    double share_variance =
        spread * (1 / old_size + 1 / new_size) + square(RUN_TO_RUN_SPREAD * spread);
    bool share_moved = square(new_share - old_share) > SIGNIFICANT_VARIANCES * share_variance;

    // Each weight is a count of samples, whose variance is that count, times a sample's weight.
    double mean = (scaled + (double)new) / 2;
    double sample_weights =
        (double)diff->old->weight * diff->scale / old_size + (double)diff->new->weight / new_size;
    bool weight_moved =
        square(difference) >
        SIGNIFICANT_VARIANCES * (mean * sample_weights + square(RUN_TO_RUN_SPREAD * mean));

    enum verdict verdict = weight_moved ? VERDICT_IN_STEP : VERDICT_NOISE;
    if (share_moved)
        verdict = weight_moved && (difference > 0) == (new_share > old_share) ? VERDICT_CHANGED
                                                                              : VERDICT_SHARE_ONLY;
    return (struct change){ id, old, new, difference, .verdict = verdict };
}

/** Counts are exact, so in whole runs any difference is a change. */
static struct change with_calls(const struct diff *diff, struct change change,
                                struct call_stats old, struct call_stats new)
{
    change.old_calls = old;
    change.new_calls = new;
    if (old.calls != new.calls && diff->scale == 1)
        change.verdict = VERDICT_CHANGED;
    return change;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->verdict != b->verdict)
        return COMPARE(a->verdict, b->verdict);
    int by_size = COMPARE(fabs(b->difference), fabs(a->difference));
    return by_size ? by_size : COMPARE(a->id, b->id);
}

void diff_functions(struct diff *diff, bool by_total, struct changes *ret)
{
    SCOPED(free_guard) struct weights *old_by_old_name = query_name_weights(diff->old);
    SCOPED(free_guard) struct weights *new = query_name_weights(diff->new);
    SCOPED(free_guard) struct weights *old = xcalloc(diff->new->names.all.count, sizeof *old);
    SCOPED(free_guard) struct call_stats *calls_by_old_name = query_name_calls(diff->old);
    SCOPED(free_guard) struct call_stats *new_calls = query_name_calls(diff->new);
    SCOPED(free_guard)
    struct call_stats *old_calls = xcalloc(diff->new->names.all.count, sizeof *old_calls);
    for (name_id name = 1; name < diff->new_names.count; name++) {
        old[diff->new_names.items[name]] = old_by_old_name[name];
        old_calls[diff->new_names.items[name]] = calls_by_old_name[name];
    }

    for (name_id name = 1; name < diff->new->names.all.count; name++) {
        uint64_t before = by_total ? old[name].total : old[name].self;
        uint64_t after = by_total ? new[name].total : new[name].self;
        if (before || after)
            vector_push(ret, with_calls(diff, diff_judge(diff, name, before, after),
                                        old_calls[name], new_calls[name]));
    }
    vector_sort(ret, compare_changes);
}

void diff_paths(const struct diff *diff, struct changes *ret)
{
    const struct paths *paths = &diff->new->paths;
    // By path: the old profile's, or PATH_ROOT.
    SCOPED(free_guard) path_id *old = xcalloc(paths->count, sizeof *old);
    for (path_id path = 1; path < diff->new_paths.count; path++)
        old[diff->new_paths.items[path]] = path;

    // By path: the part of its difference that longer paths have been listed for.
    SCOPED(free_guard) double *listed = xcalloc(paths->count, sizeof *listed);
    for (path_id path = (path_id)paths->count - 1; path > PATH_ROOT; path--) {
        uint64_t before = old[path] ? query_weights(diff->old, old[path]).total : 0;
        struct change change = diff_judge(diff, path, before, query_weights(diff->new, path).total);
        change.old_calls = query_calls(diff->old, old[path]);
        change.new_calls = query_calls(diff->new, path);
        if (change.verdict == VERDICT_CHANGED &&
            listed[path] / change.difference < ACCOUNTING_SHARE) {
            vector_push(ret, change);
            listed[path] = change.difference;
        }
        listed[paths->items[path].parent] += listed[path];
    }
    vector_sort(ret, compare_changes);
}

void diff_old_folded(struct diff *diff, struct folded_stacks *ret)
{
    query_folded(diff->old, ret);
    vector_for_each (stack, ret) {
        stack->thread = new_name(diff, stack->thread);
        stack->path = diff->new_paths.items[stack->path];
    }
    vector_sort(ret, folded_compare);
}
