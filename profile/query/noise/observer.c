#include "profile/query/noise/observer.h"

#include "base/alloc.h"
#include "profile/runs.h"

static int compare_by_run(const void *left, const void *right, void *profile)
{
    thread_id a = *(const thread_id *)left, b = *(const thread_id *)right;
    return COMPARE(run_of_thread(profile, a), run_of_thread(profile, b)) ?: COMPARE(a, b);
}

static bool is_of_measure(const struct query *query, const struct profile_sample *sample)
{
    return query->admitted_threads.items[sample->thread] &&
           (sample->measure == query->measure.id || query->filter->wall);
}

/** Lists the runs, and replaces each thread's number of samples with their place in the order. */
static size_t lay_out(struct observer *observer, size_t *places)
{
    struct profile *profile = observer->query->profile;
    SCOPED(vector_guard) struct u32_vector threads = { 0 };
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (observer->query->admitted_threads.items[id])
            vector_push(&threads, id);
    if (threads.count)
        qsort_r(threads.items, threads.count, sizeof *threads.items, compare_by_run, profile);

    size_t end = 0;
    vector_push(&observer->runs,
                { threads.count ? run_of_thread(profile, *threads.items) : 0, .scale = 1 });
    vector_for_each (thread, &threads) {
        if (vector_last(&observer->runs).id != run_of_thread(profile, *thread))
            vector_push(&observer->runs, { run_of_thread(profile, *thread), .scale = 1 });
        size_t start = end;
        vector_last(&observer->runs).end_in_order = end += places[*thread];
        places[*thread] = start;
    }
    return end;
}

static void weigh_runs(struct observer *observer)
{
    struct query *query = observer->query;
    const struct profile_sample *samples = query_samples(query)->items;
    double all_gaps = 0;
    size_t at = 0;
    vector_for_each (run, &observer->runs) {
        for (; at < run->end_in_order; at++) {
            struct kept kept = query_keep(query, &samples[observer->order.items[at]]);
            run->weight += kept.path ? (double)kept.weight : 0;
        }
        all_gaps += run->share_of_gaps =
            MAX((double)profile_run(query->profile, run->id).cpu_ns - run->weight, 1);
    }
    vector_for_each (run, &observer->runs) {
        run->share_of_gaps /= all_gaps;
        run->weight += run->share_of_gaps * (double)query->gaps.total_ns;
    }
}

void observer_init(struct observer *observer, struct query *query)
{
    *observer = (struct observer){ .query = query };
    const struct samples *samples = query_samples(query);
    SCOPED(free_guard) size_t *places = xcalloc(query->profile->threads.count + 1, sizeof *places);
    vector_for_each (sample, samples)
        places[sample->thread] += is_of_measure(query, sample);
    vector_extend_to(&observer->order, lay_out(observer, places));
    for (uint32_t id = 0; id < samples->count; id++)
        if (is_of_measure(query, &samples->items[id]))
            observer->order.items[places[samples->items[id].thread]++] = id;
    weigh_runs(observer);
}

void observer_deinit(struct observer *observer)
{
    vector_deinit(&observer->runs);
    vector_deinit(&observer->order);
}

struct sums {
    double weight;
    double variance;
    double least_variance;
    /** Of the runs before the last that it had weight in. */
    double squares_of_runs;
    double weight_in_run;
    const struct observed_run *run;
    /** That of its last sample. */
    size_t position;
};

struct pass {
    const struct paths *paths;
    const uint32_t *key_of_path;
    bool with_callers;
    /** By key, and of all keys together. */
    struct sums *sums;
    struct sums all;
    const struct observed_run *run;
    /** Two samples are neighbours on one thread if their positions differ by 1. */
    size_t position;
};

static void add_to(struct sums *sums, const struct pass *pass, double weight, double grain)
{
    if (sums->position == pass->position)
        return;
    if (sums->run != pass->run) {
        sums->squares_of_runs += sums->weight_in_run * sums->weight_in_run;
        sums->weight_in_run = 0;
        sums->run = pass->run;
    }
    sums->weight += weight;
    sums->weight_in_run += weight;
    sums->variance += weight * grain;
    sums->least_variance += sums->position + 1 == pass->position ? 0 : grain * grain;
    sums->position = pass->position;
}

/** `grain` is the part of `weight` that one chance decided. */
static void add(struct pass *pass, path_id path, double weight, double grain)
{
    weight *= pass->run->scale;
    grain *= pass->run->scale;
    add_to(&pass->all, pass, weight, grain);
    for (; path; path = pass->with_callers ? pass->paths->items[path].parent : PATH_ROOT)
        add_to(&pass->sums[pass->key_of_path[path]], pass, weight, grain);
}

/** What was timed or counted, and not sampled, gets the error that samples of it would have. */
static double grain_of_exact(const struct measure *measure, double weight)
{
    return MIN(weight, (double)(measure->weight_per_count ?: measure->period_ns));
}

static void add_sample(struct pass *pass, struct query *query, const struct profile_sample *sample)
{
    struct kept kept = query_keep(query, sample);
    double weight = (double)kept.weight;
    bool is_sampled = query->measure.kind == MEASURE_INSTANTS && sample->state == SAMPLE_TAKEN;
    if (kept.path && query->measure.kind == MEASURE_HEAP)
        add(pass, kept.path, weight, heap_sample_variance(&query->heap, sample) / weight);
    else if (kept.path)
        add(pass, kept.path, weight, is_sampled ? weight : grain_of_exact(&query->measure, weight));
}

static void add_gaps(struct pass *pass, struct query *query)
{
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        double weight = (double)query->gaps.ns[cause] * pass->run->share_of_gaps;
        pass->position += 2;
        if (weight > 0)
            add(pass, paths_child(&query->paths, PATH_ROOT, query->gap_names[cause]), weight,
                grain_of_exact(&query->measure, weight));
    }
}

static struct observation conclude(const struct sums *sums, const struct sums *all, size_t runs)
{
    double count = (double)runs, mean = sums->weight / count;
    double squares = sums->squares_of_runs + sums->weight_in_run * sums->weight_in_run;
    return (struct observation){
        .runs = runs,
        .mean = mean,
        .scatter = MAX(squares - mean * sums->weight, 0),
        .sampling = sums->variance / (count * count),
        .least_sampling = sums->least_variance / (count * count),
        .step = all->weight > 0 ? all->variance / all->weight / count : 0,
    };
}

struct observation *observe(const struct observer *observer, const uint32_t *key_of_path,
                            size_t key_count, bool with_callers)
{
    struct query *query = observer->query;
    const struct profile_sample *samples = query_samples(query)->items;
    SCOPED(free_guard) struct sums *sums = xcalloc(key_count, sizeof *sums);
    struct pass pass = { &query->paths, key_of_path, with_callers, .sums = sums };
    size_t at = 0;
    vector_for_each (run, &observer->runs) {
        pass.run = run;
        for (thread_id last = NO_THREAD; at < run->end_in_order; at++) {
            const struct profile_sample *sample = &samples[observer->order.items[at]];
            pass.position += sample->thread == last ? 1 : 2;
            last = sample->thread;
            add_sample(&pass, query, sample);
        }
        add_gaps(&pass, query);
    }
    struct observation *observations = xcalloc(key_count, sizeof *observations);
    for (size_t key = 0; key < key_count; key++)
        observations[key] = conclude(&sums[key], &pass.all, observer->runs.count);
    return observations;
}
