#include "source/ptrace/catchers.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"
#include "source/pace.h"

/** A catcher ends when no target has been on its CPU for this long. */
#define LINGER_NS (100 * NS_PER_MS)
/** A CPU that is outside our cpuset may come into it. */
#define RETRY_AFTER_NS NS_PER_SECOND
/** After a longer sleep, stolen time has added up, and says nothing about the last tick. */
#define LONGEST_SLEEP_TICKS 8
/** Other timers end a sleep early now and then. This many times in a row, the tick itself has. */
#define MAX_EARLY_WAKES 8
/** The scheduler can settle into cutting each of a thread's turns short. A new thread starts
 * afresh. */
#define MAX_UNPROVEN_WAKES 3

struct catcher {
    struct catchers *catchers;
    uint32_t cpu;
    pthread_t thread;
    bool needs_join;
    _Atomic bool is_running;
    _Atomic uint64_t wanted_at;
    /** Posted to end its sleep for good. */
    sem_t dismissal;

    // Its thread's, and kept for the next.
    uint64_t failed_at;
    struct tick_phase phase;
    struct wake_habits habits;
    struct catch_room room;
};

struct catchers {
    uint64_t period_ns;
    size_t stack_bytes;
    struct stack_reach *reach;
    struct map by_cpu;
    _Atomic int64_t tick_offset;

    pthread_rwlock_t lineup_lock;
    struct lineup lineup;
    pthread_mutex_t catches_lock;
    struct catches catches;
};

struct catchers *catchers_create(uint64_t period_ns, size_t stack_bytes, struct stack_reach *reach)
{
    struct catchers *catchers = xmalloc(sizeof *catchers);
    *catchers = (struct catchers){ .period_ns = period_ns,
                                   .stack_bytes = stack_bytes,
                                   .reach = reach,
                                   .lineup_lock = PTHREAD_RWLOCK_INITIALIZER,
                                   .catches_lock = PTHREAD_MUTEX_INITIALIZER };
    return catchers;
}

static bool settle(struct catcher *catcher)
{
    pace_ask_for_slices(SHORT_SLICE_NS);
    pace_ask_for_priority();
    if (!pace_move_to_cpu(catcher->cpu) ||
        (!catcher->phase.slack_ns && !tick_measure_phase(&catcher->phase)))
        return false;
    catcher->catchers->tick_offset = catcher->phase.offset_ns;
    // A timer with slack fires with the first interrupt in its range: that of the tick.
    return !prctl(PR_SET_TIMERSLACK, catcher->phase.slack_ns);
}

/** Returns false if the catcher is dismissed. */
static bool sleep_until_tick(struct catcher *catcher, uint64_t tick_time)
{
    struct timespec earliest = timespec_from_ns(tick_time - catcher->phase.slack_ns);
    return sem_clockwait(&catcher->dismissal, CLOCK_MONOTONIC, &earliest) != 0;
}

static bool find_quarry(struct catcher *catcher, struct preemption *preemption, uint64_t tick_time,
                        struct quarry *ret)
{
    struct catchers *catchers = catcher->catchers;
    if (pthread_rwlock_tryrdlock(&catchers->lineup_lock))
        return false;
    bool is_found = catchers->lineup.read_by < tick_time - catcher->phase.slack_ns &&
                    lineup_find(&catchers->lineup, preemption, catcher->cpu, tick_time, ret);
    pthread_rwlock_unlock(&catchers->lineup_lock);
    return is_found;
}

/** Returns false if the thread must exit. */
static bool catch_at_tick(struct catcher *catcher, struct preemption *preemption,
                          uint64_t tick_time)
{
    struct catchers *catchers = catcher->catchers;
    struct quarry quarry;
    if (!find_quarry(catcher, preemption, tick_time, &quarry))
        return true;
    bool still_traces = false;
    // A later tick's charges could pass for this one's.
    if (preemption_still_holds(preemption) && clock_now() < tick_time + tick_length() * 3 / 4) {
        struct catch *catch = catch_take(&quarry, &catcher->room, &still_traces);
        LOCK_SCOPE(&catchers->catches_lock);
        vector_push(&catchers->catches, catch);
    }
    vector_deinit(&quarry.mappings);
    return !still_traces;
}

static void catch_while_wanted(struct catcher *catcher, struct preemption *preemption)
{
    uint64_t length = tick_length(), period = catcher->catchers->period_ns;
    unsigned early_wakes = 0, unproven_wakes = 0;
    // A CPU that goes offline, or leaves our cpuset, sends us to another.
    for (uint64_t now; (now = clock_now()) < catcher->wanted_at + LINGER_NS &&
                       sched_getcpu() == (int)catcher->cpu;) {
        uint64_t tick_time =
            tick_next_sampled(now + catcher->phase.slack_ns, catcher->phase.offset_ns, period);
        bool is_rehearsal = tick_time > now + LONGEST_SLEEP_TICKS * length;
        tick_time -= is_rehearsal ? length : 0;
        preemption_prepare(preemption);
        if (!sleep_until_tick(catcher, tick_time))
            return;
        bool is_exact = catcher->phase.is_exact;
        early_wakes = !is_exact && clock_now() < tick_time ? early_wakes + 1 : 0;
        if (early_wakes == MAX_EARLY_WAKES) {
            catcher->phase = (struct tick_phase){ 0 };
            return;
        }
        bool is_proven = preemption_is_proven(preemption, is_exact);
        unproven_wakes = is_proven || early_wakes ? 0 : unproven_wakes + 1;
        if (unproven_wakes == MAX_UNPROVEN_WAKES ||
            (is_proven && !is_rehearsal && !early_wakes &&
             !catch_at_tick(catcher, preemption, tick_time)))
            return;
    }
}

static void *run(void *argument)
{
    struct catcher *catcher = argument;
    struct preemption preemption;
    if (preemption_init(&preemption, &catcher->habits) && settle(catcher))
        catch_while_wanted(catcher, &preemption);
    else
        catcher->failed_at = clock_now();
    preemption_deinit(&preemption);
    catcher->is_running = false;
    return NULL;
}

static void join(struct catcher *catcher)
{
    if (catcher->needs_join)
        pthread_join(catcher->thread, NULL);
    catcher->needs_join = false;
}

static void want_cpu(struct catchers *catchers, uint32_t cpu, uint64_t now)
{
    struct catcher *catcher = map_get(&catchers->by_cpu, cpu);
    if (!catcher) {
        catcher = xmalloc(sizeof *catcher);
        *catcher = (struct catcher){ catchers, cpu,
                                     .room = { catchers->reach, catchers->stack_bytes,
                                               .stack = xmalloc(catchers->stack_bytes) } };
        sem_init(&catcher->dismissal, 0, 0);
        map_put(&catchers->by_cpu, cpu, catcher);
    }
    catcher->wanted_at = now;
    if (catcher->is_running || (catcher->failed_at && now < catcher->failed_at + RETRY_AFTER_NS))
        return;
    join(catcher);
    catcher->is_running = true;
    SCOPED(error_guard)
    struct error *error = thread_start(CATCHER_NAME, run, catcher, &catcher->thread);
    catcher->needs_join = !error;
    if (error) { // the time on that CPU will show as skipped
        catcher->failed_at = now;
        catcher->is_running = false;
    }
}

void catchers_line_up(struct catchers *catchers, struct lineup *lineup)
{
    uint64_t now = clock_now();
    pthread_rwlock_wrlock(&catchers->lineup_lock);
    struct lineup previous = catchers->lineup;
    catchers->lineup = *lineup;
    pthread_rwlock_unlock(&catchers->lineup_lock);
    *lineup = previous;
    vector_for_each (thread, &catchers->lineup.threads)
        want_cpu(catchers, thread->last_cpu, now);
}

void catchers_collect(struct catchers *catchers, struct catches *catches)
{
    LOCK_SCOPE(&catchers->catches_lock);
    vector_append(catches, catchers->catches.items, catchers->catches.count);
    catchers->catches.count = 0;
}

int64_t catchers_tick_offset(const struct catchers *catchers)
{
    return catchers->tick_offset;
}

bool catchers_dismiss(struct catchers *catchers)
{
    bool have_ended = true;
    map_for_each (entry, &catchers->by_cpu) {
        struct catcher *catcher = entry->value;
        sem_post(&catcher->dismissal);
        if (catcher->is_running)
            have_ended = false;
        else
            join(catcher);
    }
    return have_ended;
}

void catchers_destroy(struct catchers *catchers)
{
    if (!catchers)
        return;
    map_for_each (entry, &catchers->by_cpu) {
        struct catcher *catcher = entry->value;
        sem_destroy(&catcher->dismissal);
        free(catcher->room.stack);
        vector_deinit(&catcher->room.beyond);
    }
    map_free_all(&catchers->by_cpu);
    vector_for_each (catch, &catchers->catches)
        catch_destroy(*catch);
    vector_deinit(&catchers->catches);
    lineup_deinit(&catchers->lineup);
    free(catchers);
}
