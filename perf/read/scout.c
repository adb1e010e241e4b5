#include "perf/read/scout.h"

#include <semaphore.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"

#define LEAST_REST_NS (20 * NS_PER_MS)
/** Among very many threads, it rests this many times as long as it looks. */
#define REST_FACTOR 10

struct sighting {
    uint64_t cpu_ns;
    /** The last round in which it was listed. */
    uint64_t round;
    /** It has taps, so there is no more need to look. */
    bool is_watched;
};

struct scout {
    const struct targets *targets;
    struct drain *drain;
    pthread_t thread;
    bool is_running;
    sem_t stop;
    /** struct sighting by tid. */
    struct map sightings;
    uint64_t round;
    _Atomic uint64_t late_threads;
    _Atomic uint64_t unwatched_ns;
};

struct runner {
    struct thread_id thread;
    uint64_t ns;
};

/** How long the thread has run since the last round, for all we know without taps. */
static uint64_t look_at(struct scout *scout, struct thread_id thread)
{
    struct sighting *sighting = map_get(&scout->sightings, (uint64_t)thread.tid);
    if (!sighting) {
        sighting = xcalloc(1, sizeof *sighting);
        map_put(&scout->sightings, (uint64_t)thread.tid, sighting);
    }
    sighting->round = scout->round;
    uint64_t before = sighting->cpu_ns;
    if (!sighting->is_watched)
        sighting->cpu_ns = MAX(before, procfs_cpu_ns(thread));
    if (sighting->cpu_ns == before || !scout->round)
        return 0;
    sighting->is_watched = drain_watches(scout->drain, thread.tid);
    return sighting->is_watched ? 0 : sighting->cpu_ns - before;
}

static int by_falling_time(const void *a, const void *b)
{
    return COMPARE(((const struct runner *)b)->ns, ((const struct runner *)a)->ns);
}

static void tap_runner(struct scout *scout, const struct runner *runner)
{
    // It has gone on running since the look.
    struct sighting *sighting = map_get(&scout->sightings, (uint64_t)runner->thread.tid);
    uint64_t before = sighting->cpu_ns;
    sighting->cpu_ns = MAX(before, procfs_cpu_ns(runner->thread));
    scout->unwatched_ns +=
        drain_count_unwatched(scout->drain, runner->ns + sighting->cpu_ns - before);
    sighting->is_watched = drain_tap_late(scout->drain, runner->thread);
    scout->late_threads += sighting->is_watched;
}

static void forget_the_gone(struct scout *scout)
{
    SCOPED(vector_guard) struct u64_vector gone = { 0 };
    map_for_each (entry, &scout->sightings)
        if (((struct sighting *)entry->value)->round != scout->round)
            vector_push(&gone, entry->key);
    vector_for_each (tid, &gone)
        free(map_remove(&scout->sightings, *tid));
}

static void look_around(struct scout *scout)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    SCOPED(vector_guard) VECTOR(struct runner) runners = { 0 };
    targets_list(scout->targets, &threads);
    vector_for_each (thread, &threads) {
        uint64_t ns = targets_is_sampled(scout->targets, *thread) ? look_at(scout, *thread) : 0;
        if (ns)
            vector_push(&runners, { *thread, ns });
    }
    // What these have mapped is unknown: their first samples need it, and it may change until then.
    if (runners.count) {
        drain_retell_mappings(scout->drain);
        vector_sort(&runners, by_falling_time);
        vector_for_each (runner, &runners)
            tap_runner(scout, runner);
        drain_retell_mappings(scout->drain);
    }
    forget_the_gone(scout);
    scout->round++;
}

static void *run(void *argument)
{
    struct scout *scout = argument;
    for (uint64_t rest = LEAST_REST_NS;;) {
        struct timespec until = timespec_from_ns(clock_read(CLOCK_REALTIME) + rest);
        bool is_last = !sem_timedwait(&scout->stop, &until);
        uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        look_around(scout);
        if (is_last)
            return NULL;
        rest = MAX(LEAST_REST_NS, (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_FACTOR);
    }
}

struct error *scout_start(const struct targets *targets, struct drain *drain, struct scout **ret)
{
    struct scout *scout = xcalloc(1, sizeof *scout);
    scout->targets = targets;
    scout->drain = drain;
    sem_init(&scout->stop, 0, 0);
    look_around(scout);
    struct error *error = thread_start("sps-scout", run, scout, &scout->thread);
    scout->is_running = !error;
    if (error)
        scout_destroy(scout);
    else
        *ret = scout;
    return error;
}

void scout_stop(struct scout *scout)
{
    if (!scout || !scout->is_running)
        return;
    sem_post(&scout->stop);
    pthread_join(scout->thread, NULL);
    scout->is_running = false;
}

void scout_destroy(struct scout *scout)
{
    if (!scout)
        return;
    scout_stop(scout);
    map_free_all(&scout->sightings);
    sem_destroy(&scout->stop);
    free(scout);
}

struct scout_findings scout_findings(const struct scout *scout)
{
    return scout ? (struct scout_findings){ scout->late_threads, scout->unwatched_ns }
                 : (struct scout_findings){ 0 };
}
