#include "profile/query/tables/diff.h"

#include <math.h>

#include "base/alloc.h"
#include "base/map.h"
#include "profile/query/tables/hotspots.h"
#include "profile/runs.h"

// The chance of a false alarm in the total, and again in the whole table. The functions divide the
// table's by their shares, so that thousands of small ones don't hide a change in a large one.
#define FALSE_ALARM 0.002
// In its place for one row, once the total has surely changed: the question is then only where.
// Half of this lies in the other direction, which does not count.
#define FALSE_LEAD 0.2

#define MOST_WEIGHT 0x1p61

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_UNSURE] = "unsure",
    [VERDICT_MORE] = "more",
    [VERDICT_LESS] = "less",
};

/** Whether the first process outlived the recording. */
static bool stopped_early(const struct query *query)
{
    const struct profile *profile = query->profile;
    vector_for_each (thread, &profile->threads)
        if (!thread->end && thread->pid == profile->threads.items->pid &&
            profile->processes.items[thread->process].fate == FATE_UNKNOWN)
            return true;
    return false;
}

typedef double run_size(const struct query *query, const struct observed_run *run);

static double covered_ns(const struct query *query, const struct observed_run *run)
{
    uint64_t end = profile_run(query->profile, run->id).wall_ns;
    end = query->time.to ? MIN(end, query->time.to) : end;
    return (double)(end - MIN(end, MAX(query->time.from, query->profile->facts.ready_ns)));
}

static double kept_weight(const struct query *query, const struct observed_run *run)
{
    (void)query;
    return run->weight;
}

static double mean_size(const struct observer *observer, run_size *size_of)
{
    double sum = 0;
    vector_for_each (run, &observer->runs)
        sum += size_of(observer->query, run);
    return sum / (double)observer->runs.count;
}

static void scale_to(struct observer *observer, run_size *size_of, double wanted)
{
    vector_for_each (run, &observer->runs)
        if (size_of(observer->query, run) > 0)
            run->scale = wanted / size_of(observer->query, run);
}

/** Brings every run to the mean size of the new ones. Returns false if a side has no size. */
static bool scale_runs(struct diff *diff, run_size *size_of)
{
    double old = mean_size(&diff->old_runs, size_of), new = mean_size(&diff->new_runs, size_of);
    if (old <= 0 || new <= 0)
        return false;
    scale_to(&diff->old_runs, size_of, new);
    scale_to(&diff->new_runs, size_of, new);
    diff->scale = new / old;
    return true;
}

static name_id new_name(struct diff *diff, name_id old_name)
{
    while (diff->new_names.count <= old_name)
        vector_push(&diff->new_names, names_counterpart(&diff->new->names, &diff->old->names,
                                                        (name_id)diff->new_names.count));
    return diff->new_names.items[old_name];
}

/** Of the gaps whose cause is inferred, a query has one at most. NO_NAME if it has none. */
static name_id inferred_gap(const struct query *query)
{
    for (enum gap_cause cause = GAP_UNWATCHED + 1; cause < GAP_CAUSE_COUNT; cause++)
        if (query->gaps.ns[cause])
            return query->gap_names[cause];
    return NO_NAME;
}

static void match_names(struct diff *diff)
{
    new_name(diff, (name_id)diff->old->names.all.count - 1);
    for (name_id name = 1; name < diff->new_names.count; name++) {
        struct name *counterpart = &diff->new->names.all.items[diff->new_names.items[name]];
        if (!counterpart->is_function) // only the old profile may have it
            counterpart->kind = counterpart->kind ?: name_kind(&diff->old->names, name);
    }
    // A little more or less of the same gap can change what is inferred.
    if (inferred_gap(diff->old) && inferred_gap(diff->new))
        diff->new_names.items[inferred_gap(diff->old)] = inferred_gap(diff->new);
}

static void match_paths(struct diff *diff)
{
    vector_push(&diff->new_paths, PATH_ROOT);
    for (path_id id = 1; id < diff->old->paths.count; id++) {
        const struct path *path = &diff->old->paths.items[id];
        vector_push(&diff->new_paths,
                    paths_child(&diff->new->paths, diff->new_paths.items[path->parent],
                                new_name(diff, path->name)));
    }
}

/** By key. */
struct sides {
    struct observation *old;
    struct observation *new;
};

static void sides_deinit(struct sides *sides)
{
    free(sides->old);
    free(sides->new);
}

/** `keys` is by path of the new query. See observe(). */
static struct sides observe_sides(const struct diff *diff, const uint32_t *keys, size_t key_count,
                                  bool with_callers)
{
    SCOPED(free_guard) uint32_t *old_keys = xcalloc(diff->new_paths.count, sizeof *old_keys);
    for (path_id path = 0; path < diff->new_paths.count; path++)
        old_keys[path] = keys[diff->new_paths.items[path]];
    return (struct sides){ observe(&diff->old_runs, old_keys, key_count, with_callers),
                           observe(&diff->new_runs, keys, key_count, with_callers) };
}

static uint64_t whole_weight(double weight)
{
    return (uint64_t)MIN(weight + 0.5, MOST_WEIGHT);
}

/** What any function may lack for each unit that it has, as its samples were lost or skipped. */
static double missing_part(const struct query *query)
{
    const struct profile *profile = query->profile;
    if (query->filter->wall || !measure_is_unwound(&query->measure))
        return 0;
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(profile, query->measure.id);
    if (!query->measure.is_cpu_time)
        return share_of(profile->facts.lost_samples[query->measure.id], counts.samples);
    struct gaps gaps = gaps_find(profile, &query->measure, &profile->facts, counts.weight);
    uint64_t elsewhere =
        gaps.ns[GAP_IDLE] + gaps.ns[GAP_KERNEL] + gaps.ns[GAP_KERNEL_OR_SHORT_THREADS];
    return share_of(gaps.total_ns - elsewhere, counts.weight);
}

static void decide(struct change *change, double chance)
{
    change->chance = chance;
    change->margin = whole_weight(noise_margin(&change->noise, chance) + change->bias);
    change->verdict = (uint64_t)llabs(change->difference) <= change->margin ? VERDICT_UNSURE
                      : change->difference > 0                              ? VERDICT_MORE
                                                                            : VERDICT_LESS;
}

/**
 * `all` is the old and the new weight of all that share the chance of a false alarm. `is_whole`: no
 * part of it can be missing, as it is a gap or has them all.
 */
static struct change judge(const struct diff *diff, const struct observation *old,
                           const struct observation *new, double all, bool is_whole)
{
    struct change change = { .old_weight = whole_weight(old->mean),
                             .new_weight = whole_weight(new->mean),
                             .noise = noise_between(old, new) };
    change.difference = (int64_t)change.new_weight - (int64_t)change.old_weight;
    change.rank = fabs((double)change.difference);
    if (!is_whole)
        change.bias = diff->more_missing > 0 ? diff->more_missing * new->mean
                                             : -diff->more_missing * old->mean;
    decide(&change, all > 0 ? FALSE_ALARM * (old->mean + new->mean) / all : FALSE_ALARM);
    return change;
}

static bool is_gap(const struct diff *diff, name_id name)
{
    return name_kind(&diff->new->names, name) == FRAME_KIND_UNSAMPLED;
}

void diff_init(struct diff *diff, struct query *old, struct query *new, bool normalize)
{
    *diff = (struct diff){ .old = old, .new = new, .scale = 1 };
    observer_init(&diff->old_runs, old);
    observer_init(&diff->new_runs, new);
    if (!(normalize && scale_runs(diff, kept_weight)) && (stopped_early(old) || stopped_early(new)))
        scale_runs(diff, covered_ns);
    match_names(diff);
    match_paths(diff);

    SCOPED(free_guard) uint32_t *keys = xcalloc(new->paths.count, sizeof *keys);
    SCOPED(sides_deinit) struct sides all = observe_sides(diff, keys, 1, false);
    diff->more_missing = missing_part(new) - missing_part(old);
    diff->total =
        judge(diff, all.old, all.new, 0, new->measure.is_cpu_time &&filter_keeps_all(new->filter));
}

void diff_deinit(struct diff *diff)
{
    observer_deinit(&diff->old_runs);
    observer_deinit(&diff->new_runs);
    vector_deinit(&diff->new_paths);
    vector_deinit(&diff->new_names);
    free(diff->old_by_path);
    free(diff->new_by_path);
}

/** Judges the row that moved furthest with the total again, by a lower bar. */
static void find_lead(const struct change *total, struct changes *changes)
{
    int64_t sign = total->verdict == VERDICT_MORE ? 1 : -1;
    struct change *lead = NULL;
    vector_for_each (change, changes)
        if (change->difference * sign > (lead ? lead->difference * sign : 0))
            lead = change;
    if (total->verdict == VERDICT_UNSURE || !lead || lead->verdict != VERDICT_UNSURE)
        return;
    struct change again = *lead;
    decide(&again, lead->chance * (FALSE_LEAD / FALSE_ALARM));
    if (again.verdict != VERDICT_UNSURE)
        *lead = again;
}

/** By name. One that has no weight gets a zeroed row. */
static struct changes judge_names(const struct diff *diff, const name_id *name_of_path,
                                  bool with_callers)
{
    size_t count = diff->new->names.all.count;
    SCOPED(sides_deinit)
    struct sides sides = observe_sides(diff, name_of_path, count, with_callers);
    double all = 0;
    for (name_id name = 0; name < count; name++)
        all += sides.old[name].mean + sides.new[name].mean;
    struct changes changes = { 0 };
    vector_extend_to(&changes, count);
    for (name_id name = 1; name < count; name++) {
        if (sides.old[name].mean + sides.new[name].mean <= 0)
            continue;
        changes.items[name] =
            judge(diff, &sides.old[name], &sides.new[name], all, is_gap(diff, name));
        changes.items[name].id = name;
    }
    find_lead(&diff->total, &changes);
    return changes;
}

static void mark_own_names(const struct query *query, const name_id *new_names, bool *is_own)
{
    SCOPED(free_guard) bool *own_functions = query_own_functions(query);
    for (name_id name = 1; name < query->names.all.count; name++) {
        const struct name *each = &query->names.all.items[name];
        if (each->is_function && own_functions[each->function] && !frame_kind_is_state(each->kind))
            is_own[new_names ? new_names[name] : name] = true;
    }
}

/** By path: its innermost function that is the user's, or else its last. The caller frees it. */
static name_id *find_owners(const struct diff *diff)
{
    const struct paths *paths = &diff->new->paths;
    SCOPED(free_guard) bool *is_own = xcalloc(diff->new->names.all.count, sizeof *is_own);
    mark_own_names(diff->old, diff->new_names.items, is_own);
    mark_own_names(diff->new, NULL, is_own);
    name_id *owners = xcalloc(paths->count, sizeof *owners);
    for (path_id path = 1; path < paths->count; path++) {
        name_id name = paths->items[path].name, outer = owners[paths->items[path].parent];
        owners[path] = !is_own[name] && is_own[outer] ? outer : name;
    }
    return owners;
}

/** By path: about how much its self weight changed. The caller frees it. */
static double *estimate_differences(const struct diff *diff)
{
    double *differences = xcalloc(diff->new->paths.count, sizeof *differences);
    for (path_id path = 1; path < diff->new->paths.count; path++)
        differences[path] = (double)diff->total.new_weight *
                            share_of(query_weights(diff->new, path).self, diff->new->weight);
    for (path_id path = 1; path < diff->new_paths.count; path++)
        differences[diff->new_paths.items[path]] -=
            (double)diff->total.old_weight *
            share_of(query_weights(diff->old, path).self, diff->old->weight);
    return differences;
}

/** Whether the library code that a function calls accounts for most of a sure change. */
static bool is_up_to_library(const struct change *alone, const struct change *with_library)
{
    return with_library->verdict != VERDICT_UNSURE &&
           llabs(with_library->difference - alone->difference) > llabs(alone->difference);
}

/**
 * Gives such a function the row that counts its library code in. That code's own rows are then
 * ranked by what is left of their change.
 */
static void credit_callers(const struct diff *diff, struct change *by_name)
{
    const struct paths *paths = &diff->new->paths;
    size_t name_count = diff->new->names.all.count;
    SCOPED(free_guard) name_id *owners = find_owners(diff);
    SCOPED(vector_guard) struct changes owned = judge_names(diff, owners, false);
    SCOPED(free_guard) double *differences = estimate_differences(diff);
    SCOPED(free_guard) double *credited = xcalloc(name_count, sizeof *credited);
    // By owner and library function: the sum of their paths, in the place of the first of those.
    SCOPED(map_deinit) struct map pairs = { 0 };
    for (path_id path = 1; path < paths->count; path++) {
        name_id owner = owners[path], name = paths->items[path].name;
        if (owner == name || !is_up_to_library(&by_name[owner], &owned.items[owner]))
            continue;
        credited[name] += differences[path];
        double *sum = map_get(&pairs, (uint64_t)owner << 32 | name);
        if (sum)
            *sum += differences[path];
        else
            map_put(&pairs, (uint64_t)owner << 32 | name, &differences[path]);
    }

    SCOPED(free_guard) double *largest = xcalloc(name_count, sizeof *largest);
    map_for_each (pair, &pairs) {
        struct change *row = &owned.items[pair->key >> 32];
        double part = *(double *)pair->value * (row->difference > 0 ? 1 : -1);
        if (part > largest[row->id] ||
            (part == largest[row->id] && (name_id)pair->key < row->library)) {
            largest[row->id] = part;
            row->library = (name_id)pair->key;
        }
    }
    for (name_id name = 1; name < name_count; name++) {
        if (owned.items[name].library)
            by_name[name] = owned.items[name];
        else
            by_name[name].rank = fabs((double)by_name[name].difference - credited[name]);
    }
}

static struct call_stats of_one_run(struct call_stats stats, const struct observer *observer)
{
    size_t runs = observer->runs.count;
    return (struct call_stats){ (stats.calls + runs / 2) / runs, stats.duration / runs,
                                stats.longest };
}

static void add_calls(const struct diff *diff, struct change *by_name)
{
    SCOPED(free_guard) struct call_stats *old = query_name_calls(diff->old);
    SCOPED(free_guard) struct call_stats *new = query_name_calls(diff->new);
    for (name_id name = 1; name < diff->new_names.count; name++)
        call_stats_add(&by_name[diff->new_names.items[name]].old_calls,
                       of_one_run(old[name], &diff->old_runs));
    for (name_id name = 1; name < diff->new->names.all.count; name++)
        by_name[name].new_calls = of_one_run(new[name], &diff->new_runs);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(a->verdict == VERDICT_UNSURE, b->verdict == VERDICT_UNSURE)
               ?: COMPARE(change_is_news(b), change_is_news(a))
               ?: COMPARE(b->rank, a->rank) ?: COMPARE(a->id, b->id);
}

void diff_functions(struct diff *diff, bool by_total, struct changes *ret)
{
    const struct paths *paths = &diff->new->paths;
    SCOPED(free_guard) name_id *leaves = xcalloc(paths->count, sizeof *leaves);
    for (path_id path = 1; path < paths->count; path++)
        leaves[path] = paths->items[path].name;
    SCOPED(vector_guard) struct changes by_name = judge_names(diff, leaves, by_total);
    if (!by_total)
        credit_callers(diff, by_name.items);
    add_calls(diff, by_name.items);
    vector_for_each (change, &by_name)
        if (change->id)
            vector_push(ret, *change);
    vector_sort(ret, compare_changes);
}

struct change diff_path(struct diff *diff, path_id path)
{
    if (path == PATH_ROOT)
        return diff->total;
    if (!diff->new_by_path) {
        size_t count = diff->new->paths.count;
        SCOPED(free_guard) uint32_t *keys = xcalloc(count, sizeof *keys);
        for (path_id each = 0; each < count; each++)
            keys[each] = each;
        struct sides sides = observe_sides(diff, keys, count, true);
        diff->old_by_path = sides.old;
        diff->new_by_path = sides.new;
    }
    struct change change = judge(diff, &diff->old_by_path[path], &diff->new_by_path[path],
                                 (double)(diff->total.old_weight + diff->total.new_weight),
                                 is_gap(diff, diff->new->paths.items[path].name));
    change.id = path;
    return change;
}

unsigned change_runs_to_settle(const struct change *change)
{
    double beyond_bias = fabs((double)change->difference) - change->bias;
    return noise_runs_to_settle(&change->noise, change->chance, MAX(beyond_bias, 0));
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
