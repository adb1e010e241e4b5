#include "source/live/lookout.h"

#include <sched.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/thread.h"
#include "source/pace.h"
#include "source/system/futex.h"
#include "source/system/snapshot.h"

#define MAX_HZ 10000
/** A wake-up from an idle CPU takes less. Later than this, the lookout has waited for a CPU. */
#define LATENESS (120 * NS_PER_US)
/** A longer copy would outlast most short waits. */
#define STACK_LIMIT (64 * KIB)
/** The lookout chooses its CPU anew after this many looks: a round. */
#define LOOKS_A_ROUND 32
/** Beside a thread, it can't tell whether it still has to be there. It tries after these. */
#define ROUNDS_BESIDE 32
/** There, each look holds the thread up. After so many rounds, a part of the looks is enough. */
#define EAGER_ROUNDS_BESIDE 64
#define THRIFT_BESIDE 4
/** The files of this many threads stay open between their looks. */
#define MAX_OPEN_WATCHES 16

struct watch {
    uint64_t until;
    // The lookout's own.
    uint64_t due;
    struct snapshot_files files;
    struct snapshot_history history;
};

/** Which CPUs the lookout keeps to, and how it has fared there in this round. */
struct post {
    cpu_set_t own_cpus;
    unsigned rounds_beside;
    uint64_t past_rounds_beside;
    unsigned looks;
    unsigned overtaken;
    struct thread_id last_overtaken;
};

struct lookout {
    struct queue *queue;
    uint64_t hz;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t news;
    bool wants_stop;
    /** struct watch, by tid. Only the lookout's thread removes any. */
    struct map watches;

    // The thread's own.
    uint64_t jitter_seed;
    struct post post;
    struct snapshot snapshot;
    struct snapshot of_owner;
    struct snapshot_finder finder;
    struct snapshot_finder owner_finder;
};

/**
 * The lookout keeps off a thread's CPU, where its timer would end the thread's own a little early.
 * But from elsewhere it is too slow for a wait of microseconds. Such a wait is mostly for a thread
 * on the same CPU, and lasts for as long as the lookout has that CPU.
 */
static void choose_cpus(struct post *post, struct thread_id thread)
{
    bool moves_in = !post->rounds_beside && post->overtaken > 1;
    post->rounds_beside = moves_in ? ROUNDS_BESIDE : post->rounds_beside - !!post->rounds_beside;
    post->past_rounds_beside += post->rounds_beside > 0;
    post->looks = post->overtaken = 0;
    struct thread_stat stat;
    if (!procfs_stat(post->rounds_beside ? post->last_overtaken : thread, &stat))
        return;
    cpu_set_t cpus = post->own_cpus;
    if (post->rounds_beside) {
        CPU_ZERO(&cpus);
        CPU_SET(stat.last_cpu, &cpus);
    } else if (CPU_COUNT(&cpus) > 1) {
        CPU_CLR(stat.last_cpu, &cpus);
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void note_result(struct post *post, struct thread_id thread, enum snapshot_result result)
{
    if (result == SNAPSHOT_OVERTAKEN && !post->rounds_beside) {
        post->overtaken++;
        post->last_overtaken = thread;
    }
    if (++post->looks == LOOKS_A_ROUND)
        choose_cpus(post, thread);
}

static uint64_t period_of(const struct lookout *lookout)
{
    const struct post *post = &lookout->post;
    bool is_thrifty = post->rounds_beside && post->past_rounds_beside > EAGER_ROUNDS_BESIDE;
    return lookout->watches.count * NS_PER_SECOND * (is_thrifty ? THRIFT_BESIDE : 1) / lookout->hz;
}

/** Its files may be open already. */
static struct snapshot_files files_of(struct lookout *lookout, struct thread_id thread)
{
    LOCK_SCOPE(&lookout->lock);
    const struct watch *watch = map_get(&lookout->watches, (uint64_t)thread.tid);
    return watch && watch->files.thread.pid == thread.pid ? watch->files
                                                          : snapshot_files_of(thread);
}

static const struct wait_site *look_at_owner(struct lookout *lookout, struct thread_id waiter,
                                             const struct futex_sighting *lock)
{
    struct snapshot_files files =
        files_of(lookout, (struct thread_id){ waiter.pid, (pid_t)lock->owner });
    return snapshot_take_owner(&lookout->of_owner, &files, lock, waiter.tid);
}

static void look(struct lookout *lookout, struct watch *watch, uint64_t period)
{
    const struct snapshot_files *files = &watch->files;
    struct event event = procfs_event(EVENT_LOOK, files->thread, 0);
    struct look_event *look = &event.look;
    look->time = clock_now();
    enum snapshot_result result = snapshot_take_next(&lookout->snapshot, files, &watch->history);
    look->site = result == SNAPSHOT_TAKEN ? &lookout->snapshot.site : NULL;
    if (look->site && owner_is_named(look->site->futex.owner))
        look->owner_site = look_at_owner(lookout, files->thread, &look->site->futex);
    look->is_late = look->time > watch->due + LATENESS;
    do
        watch->due += pace_jitter(&lookout->jitter_seed, period, period / 2);
    while (watch->due <= look->time);
    look->period = period;
    look->next_deadline = watch->due + LATENESS;
    queue_push(lookout->queue, &event);
    note_result(&lookout->post, files->thread, result);
}

static void destroy_watch(struct watch *watch)
{
    snapshot_files_close(&watch->files);
    free(watch);
}

/** NULL if no thread is watched. */
static struct watch *find_next(struct lookout *lookout)
{
    uint64_t now = clock_now(), half = period_of(lookout) / 2;
    for (;;) {
        struct watch *next = NULL;
        map_for_each (entry, &lookout->watches) {
            struct watch *watch = entry->value;
            watch->due = watch->due ?: now + pace_jitter(&lookout->jitter_seed, half, half);
            next = next && next->due <= watch->due ? next : watch;
        }
        if (!next || now < next->until)
            return next;
        destroy_watch(map_remove(&lookout->watches, (uint64_t)next->files.thread.tid));
    }
}

/** Returns false if it was woken early. */
static bool sleep_until(struct lookout *lookout, uint64_t time)
{
    struct timespec end = timespec_from_ns(time);
    return !lookout->wants_stop &&
           pthread_cond_clockwait(&lookout->news, &lookout->lock, CLOCK_MONOTONIC, &end);
}

static void await_and_look(struct lookout *lookout, struct watch *watch)
{
    if (watch->files.schedstat < 0 && watch->files.syscall < 0)
        watch->files = snapshot_files_open(watch->files.thread);
    if (sleep_until(lookout, watch->due)) {
        uint64_t period = period_of(lookout);
        pthread_mutex_unlock(&lookout->lock);
        look(lookout, watch, period);
        pthread_mutex_lock(&lookout->lock);
    }
    if (lookout->watches.count > MAX_OPEN_WATCHES)
        snapshot_files_close(&watch->files);
}

static void *run(void *argument)
{
    struct lookout *lookout = argument;
    pace_ask_for_slices(SHORT_SLICE_NS);
    prctl(PR_SET_TIMERSLACK, 1);
    sched_getaffinity(0, sizeof lookout->post.own_cpus, &lookout->post.own_cpus);
    LOCK_SCOPE(&lookout->lock);
    while (!lookout->wants_stop) {
        struct watch *watch = find_next(lookout);
        if (watch)
            await_and_look(lookout, watch);
        else
            pthread_cond_wait(&lookout->news, &lookout->lock);
    }
    return NULL;
}

struct lookout *lookout_create(struct queue *queue, uint64_t hz, struct stack_reach *reach)
{
    struct lookout *lookout = xcalloc(1, sizeof *lookout);
    lookout->queue = queue;
    lookout->hz = MIN(hz, MAX_HZ);
    lookout->jitter_seed = clock_now();
    lookout->snapshot.wants_kernel_calls = true;
    lookout->snapshot.stack_limit = lookout->of_owner.stack_limit = STACK_LIMIT;
    snapshot_finder_init(&lookout->finder, reach, &lookout->snapshot);
    snapshot_finder_init(&lookout->owner_finder, reach, &lookout->of_owner);
    pthread_mutex_init(&lookout->lock, NULL);
    pthread_cond_init(&lookout->news, NULL);
    SCOPED(error_guard)
    struct error *error = thread_start("sps-lookout", run, lookout, &lookout->thread);
    lookout->is_running = !error;
    return lookout;
}

static void stop(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->lock);
    lookout->wants_stop = true;
    pthread_cond_signal(&lookout->news);
    pthread_mutex_unlock(&lookout->lock);
    pthread_join(lookout->thread, NULL);
}

void lookout_destroy(struct lookout *lookout)
{
    if (!lookout)
        return;
    if (lookout->is_running)
        stop(lookout);
    map_for_each (entry, &lookout->watches)
        destroy_watch(entry->value);
    map_deinit(&lookout->watches);
    snapshot_finder_deinit(&lookout->owner_finder);
    snapshot_finder_deinit(&lookout->finder);
    pthread_cond_destroy(&lookout->news);
    pthread_mutex_destroy(&lookout->lock);
    free(lookout);
}

void lookout_watch(struct lookout *lookout, struct thread_id thread)
{
    if (!lookout->is_running)
        return;
    LOCK_SCOPE(&lookout->lock);
    struct watch *watch = map_get(&lookout->watches, (uint64_t)thread.tid);
    if (!watch) {
        watch = xcalloc(1, sizeof *watch);
        watch->files = snapshot_files_of(thread);
        map_put(&lookout->watches, (uint64_t)thread.tid, watch);
        pthread_cond_signal(&lookout->news);
    }
    watch->until = clock_now() + LOOKOUT_PATIENCE;
}
