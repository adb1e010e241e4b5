#include "perf/read/forkers.h"

#include <sys/ioctl.h>

#include "base/hash.h"
#include "base/thread.h"

/** A birth misplaces half a sample. That matters from one birth in this many samples on. */
#define SAMPLES_A_BIRTH 50
#define CHURN_TO_ACT (6 * SAMPLES_A_BIRTH)
#define MAX_CHURN (16 * SAMPLES_A_BIRTH)
#define MAX_GUARDS 32
#define MAX_TIMED_FORKERS 16
/** Young threads are seldom deep, and a smaller copy leaves room in the ring for a burst. */
#define YOUNG_STACK_BYTES (32 * KIB)
#define BUSY_FOR_NS (100 * NS_PER_MS)
#define PART_STEP 7
#define DRAW_REST_FACTOR 5

void forkers_init(struct forkers *forkers, struct perf_events *perf, struct inbox *inboxes)
{
    *forkers = (struct forkers){ perf, inboxes, .seed = clock_now() };
}

void forkers_close_timers(struct forkers *forkers)
{
    if (!forkers->timers.count)
        return;
    vector_for_each (timer, &forkers->timers)
        close(timer->fd);
    forkers->timers.count = 0;
    map_deinit(&forkers->timed);
    for (size_t i = 0; i < forkers->perf->cpu_count; i++) {
        struct inbox *inbox = &forkers->inboxes[i];
        inbox_fill_up_to(inbox, UINT64_MAX, UINT64_MAX); // while their records are still known
        LOCK_SCOPE(&inbox->lock);
        youth_reset(&inbox->youth);
    }
}

void forkers_deinit(struct forkers *forkers)
{
    forkers_close_timers(forkers);
    vector_for_each (guard, &forkers->guards)
        close(guard->fd);
    vector_deinit(&forkers->guards);
    vector_deinit(&forkers->timers);
    map_deinit(&forkers->parents);
    map_deinit(&forkers->timed);
}

static bool has_room(const struct forkers *forkers, size_t events)
{
    return forkers->guards.count + forkers->timers.count + events <=
           perf_events_spare_descriptors(forkers->perf);
}

static struct forker_event *find_guard(const struct forkers *forkers, uint32_t tid)
{
    vector_for_each (guard, &forkers->guards)
        if (guard->key == tid)
            return guard;
    return NULL;
}

static bool guard(struct forkers *forkers, uint32_t tid)
{
    if (find_guard(forkers, tid))
        return true;
    if (forkers->guards.count == MAX_GUARDS || !has_room(forkers, 1))
        return false;
    struct perf_event_attr attr = attr_of_guard();
    int fd = attr_open(&attr, (pid_t)tid, -1);
    if (fd >= 0)
        vector_push(&forkers->guards, { fd, .key = tid });
    return fd >= 0;
}

static struct youth_periods periods_of(const struct forkers *forkers)
{
    uint64_t usual_ns = forkers->inboxes->youth.usual_period_ns;
    return usual_ns ? youth_periods_for(usual_ns) : (struct youth_periods){ 0 };
}

/** Births come in bursts, so chance alone would give a few periods to most of them. */
static void draw_period(struct forkers *forkers)
{
    uint64_t chance = hash_u64(++forkers->seed);
    size_t first = forkers->part = chance % FORKERS_PARTS;
    for (size_t i = 0; i < FORKERS_PARTS; i++) {
        size_t part = (first + i * PART_STEP) % FORKERS_PARTS;
        if (forkers->births_by_part[part] < forkers->births_by_part[forkers->part])
            forkers->part = part;
    }
    struct youth_periods periods = periods_of(forkers);
    uint64_t width = (periods.most_ns - periods.least_ns) / FORKERS_PARTS;
    forkers->period_ns = periods.least_ns + forkers->part * width + (chance >> 16) % width;
}

static void open_timer(struct forkers *forkers, const struct perf_event_attr *attr, uint32_t tid,
                       uint32_t channel)
{
    struct inbox *inbox = &forkers->inboxes[channel];
    if (inbox->channel->ring_fd < 0)
        return;
    SCOPED(fd_guard) int fd = attr_open(attr, (pid_t)tid, (int)inbox->channel->cpu);
    uint64_t id;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id))
        return;
    pthread_mutex_lock(&inbox->lock);
    youth_add_timer(&inbox->youth, id);
    pthread_mutex_unlock(&inbox->lock);
    if (!ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, inbox->channel->ring_fd))
        vector_push(&forkers->timers, { take_fd(&fd), .key = channel });
}

static void add_timers(struct forkers *forkers, uint32_t tid)
{
    size_t cpus = forkers->perf->cpu_count;
    if (map_get(&forkers->timed, tid) || !periods_of(forkers).most_ns ||
        forkers->timers.count >= MAX_TIMED_FORKERS * cpus || !has_room(forkers, cpus))
        return;
    if (!forkers->timers.count)
        draw_period(forkers);
    struct perf_event_attr attr =
        attr_of_second_timer(&forkers->perf->attrs, forkers->period_ns, YOUNG_STACK_BYTES);
    for (uint32_t channel = 0; channel < cpus; channel++)
        open_timer(forkers, &attr, tid, channel);
    map_put(&forkers->timed, tid, forkers);
}

static void follow_birth(struct forkers *forkers, const struct decoded *fork)
{
    const struct watched_thread *root = map_get(&forkers->perf->threads_by_event, fork->origin);
    uint32_t parent = fork->event.fork.parent_tid;
    if (!root || !root->sampled)
        return;
    forkers->last_birth = fork->event.time;
    forkers->churn = MIN(forkers->churn + SAMPLES_A_BIRTH, MAX_CHURN);
    if (map_get(&forkers->timed, parent)) {
        map_put(&forkers->timed, fork->event.tid, forkers);
        forkers->births_by_part[forkers->part]++;
    }
    // Most of those that fork once, as a shell does for one command, are gone by now.
    if (!map_get(&forkers->parents, parent))
        map_put(&forkers->parents, parent, forkers);
    else if (forkers->churn >= CHURN_TO_ACT && guard(forkers, parent))
        add_timers(forkers, parent);
}

static void follow_exit(struct forkers *forkers, uint32_t tid)
{
    map_remove(&forkers->timed, tid);
    struct forker_event *guard =
        map_remove(&forkers->parents, tid) ? find_guard(forkers, tid) : NULL;
    if (guard) {
        close(guard->fd);
        *guard = forkers->guards.items[--forkers->guards.count];
    }
}

static bool has_inherited_timer(const struct forkers *forkers, uint32_t tid)
{
    return map_get(&forkers->timed, tid) && !map_get(&forkers->parents, tid);
}

void forkers_follow(struct forkers *forkers, const struct letter *letter)
{
    const struct event *event = &letter->decoded.event;
    if (event->type == EVENT_SAMPLE)
        forkers->churn -= forkers->churn && !has_inherited_timer(forkers, event->tid);
    else if (event->type == EVENT_FORK && forkers->perf->plan.kind != PLAN_CPUS)
        follow_birth(forkers, &letter->decoded);
    else if (event->type == EVENT_EXIT)
        follow_exit(forkers, event->tid);
}

/** A child keeps its copy for life. To close the original is the one way to take it away. */
static bool timers_are_wasteful(struct forkers *forkers)
{
    bool are_wasteful = !forkers->churn;
    for (size_t i = 0; i < forkers->perf->cpu_count; i++)
        are_wasteful |= forkers->inboxes[i].youth.is_wasteful;
    return are_wasteful;
}

void forkers_steer(struct forkers *forkers, uint64_t now)
{
    if (!forkers->timers.count || now < forkers->next_draw_at)
        return;
    if (timers_are_wasteful(forkers)) {
        forkers_close_timers(forkers);
        return;
    }
    uint64_t start = clock_now();
    draw_period(forkers);
    vector_for_each (timer, &forkers->timers) {
        ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &forkers->period_ns);
        pid_t tid = forkers->perf->channels.items[timer->key].signalled_tid;
        if (timer->signalled_tid != tid)
            event_signal_samples(timer->fd, timer->signalled_tid = tid);
    }
    forkers->next_draw_at = start + DRAW_REST_FACTOR * (clock_now() - start);
}

bool forkers_are_busy(const struct forkers *forkers, uint64_t now)
{
    return now < forkers->last_birth + BUSY_FOR_NS;
}
