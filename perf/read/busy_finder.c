#include "perf/read/busy_finder.h"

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
    /** It has events, so there is no more need to look. */
    bool is_watched;
};

struct busy_finder {
    const struct targets *targets;
    struct drain *drain;
    struct queue *queue;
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

/** The drain forgets an heir at its exit, when its events have counted all of its time. */
static bool may_be_forgotten_heir(struct thread_id thread)
{
    struct thread_stat stat;
    return thread.tid != thread.pid && (!procfs_stat(thread, &stat) || stat.is_exiting);
}

/** How long the thread has run since the last round, for all we know without events. */
static uint64_t look_at(struct busy_finder *finder, struct thread_id thread)
{
    struct sighting *sighting = map_get(&finder->sightings, (uint64_t)thread.tid);
    if (!sighting) {
        sighting = xcalloc(1, sizeof *sighting);
        map_put(&finder->sightings, (uint64_t)thread.tid, sighting);
    }
    sighting->round = finder->round;
    uint64_t before = sighting->cpu_ns;
    if (!sighting->is_watched)
        sighting->cpu_ns = MAX(before, procfs_cpu_ns(thread));
    if (sighting->cpu_ns == before || !finder->round)
        return 0;
    sighting->is_watched = drain_watches(finder->drain, thread.tid);
    return sighting->is_watched || may_be_forgotten_heir(thread) ? 0 : sighting->cpu_ns - before;
}

static int by_falling_time(const void *a, const void *b)
{
    return COMPARE(((const struct runner *)b)->ns, ((const struct runner *)a)->ns);
}

static void watch_runner(struct busy_finder *finder, const struct runner *runner)
{
    // It has gone on running since the look.
    struct sighting *sighting = map_get(&finder->sightings, (uint64_t)runner->thread.tid);
    uint64_t before = sighting->cpu_ns;
    sighting->cpu_ns = MAX(before, procfs_cpu_ns(runner->thread));
    finder->unwatched_ns +=
        drain_count_unwatched(finder->drain, runner->ns + sighting->cpu_ns - before);
    sighting->is_watched = drain_watch_late(finder->drain, runner->thread);
    finder->late_threads += sighting->is_watched;
}

static void forget_the_gone(struct busy_finder *finder)
{
    SCOPED(vector_guard) struct u64_vector gone = { 0 };
    map_for_each (entry, &finder->sightings)
        if (((struct sighting *)entry->value)->round != finder->round)
            vector_push(&gone, entry->key);
    vector_for_each (tid, &gone)
        free(map_remove(&finder->sightings, *tid));
}

static void retell_mappings(const struct busy_finder *finder)
{
    // This is too slow for the drain to wait. The queue gives them the time of its latest event.
    targets_tell_mappings(finder->targets, 0, queue_handle, finder->queue);
}

static void look_around(struct busy_finder *finder)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    SCOPED(vector_guard) VECTOR(struct runner) runners = { 0 };
    targets_list(finder->targets, &threads);
    vector_for_each (thread, &threads) {
        uint64_t ns = targets_is_sampled(finder->targets, *thread) ? look_at(finder, *thread) : 0;
        if (ns)
            vector_push(&runners, { *thread, ns });
    }
    // What these have mapped is unknown: their first samples need it, and it may change until then.
    if (runners.count) {
        retell_mappings(finder);
        vector_sort(&runners, by_falling_time);
        vector_for_each (runner, &runners)
            watch_runner(finder, runner);
        retell_mappings(finder);
    }
    forget_the_gone(finder);
    finder->round++;
}

static void *run(void *argument)
{
    struct busy_finder *finder = argument;
    for (uint64_t rest = LEAST_REST_NS;;) {
        struct timespec until = timespec_from_ns(clock_read(CLOCK_REALTIME) + rest);
        bool is_last = !sem_timedwait(&finder->stop, &until);
        uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        look_around(finder);
        if (is_last)
            return NULL;
        rest = MAX(LEAST_REST_NS, (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_FACTOR);
    }
}

struct error *busy_finder_start(const struct targets *targets, struct drain *drain,
                                struct queue *queue, struct busy_finder **ret)
{
    struct busy_finder *finder = xcalloc(1, sizeof *finder);
    finder->targets = targets;
    finder->drain = drain;
    finder->queue = queue;
    sem_init(&finder->stop, 0, 0);
    look_around(finder);
    struct error *error = thread_start("sps-busy-finder", run, finder, &finder->thread);
    finder->is_running = !error;
    if (error)
        busy_finder_destroy(finder);
    else
        *ret = finder;
    return error;
}

void busy_finder_stop(struct busy_finder *finder)
{
    if (!finder || !finder->is_running)
        return;
    sem_post(&finder->stop);
    pthread_join(finder->thread, NULL);
    finder->is_running = false;
}

void busy_finder_destroy(struct busy_finder *finder)
{
    if (!finder)
        return;
    busy_finder_stop(finder);
    map_free_all(&finder->sightings);
    sem_destroy(&finder->stop);
    free(finder);
}

struct busy_findings busy_finder_findings(const struct busy_finder *finder)
{
    return finder ? (struct busy_findings){ finder->late_threads, finder->unwatched_ns }
                  : (struct busy_findings){ 0 };
}
