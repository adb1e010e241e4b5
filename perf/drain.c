#include "perf/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "perf/overlap.h"
#include "perf/pace.h"

#define IDLE_WAIT_NS (50 * NS_PER_MS)
#define LINGER_NS (45 * NS_PER_MS)
#define HURRIED_WAIT_NS (5 * NS_PER_MS)
#define HURRIED_SPREAD_NS (2 * NS_PER_MS)
/** Mappings come in bursts. After one wakes us, the next ones wait this long to go together. */
#define TRACKING_REST_NS (500 * NS_PER_US)
#define COUNT_INTERVAL_NS (200 * NS_PER_MS)
/** With very many taps, reading their counts gets one part in this many of the time. */
#define COUNT_SHARE 200
/** How long after the attach a fork may have been under way during it. */
#define FORK_DOUBT_NS (250 * NS_PER_MS)

/** The drain's place in one channel. */
struct lane {
    /** The next record, which stays in the ring until its turn. */
    struct span record;
    enum decode_result result;
    struct decoded decoded;
    uint64_t latest_time;
    uint64_t reported_losses;
};

struct drain {
    struct drain_options options;
    struct taps *taps;
    pthread_t thread;
    bool is_running;
    int stop_fd;

    /** Held by the thread except while it waits. It guards the taps and all below. */
    pthread_mutex_t lock;
    /** One for each channel; the polls have `stop_fd` after them. */
    struct lane *lanes;
    struct pollfd *polls;
    struct u32_vector due_lanes;
    struct throttles throttles;
    struct overlap overlap;
    /** The tapped threads that have forked since the attach. */
    struct map forkers;
    int64_t clock_offset;
    uint64_t started_at;
    /** UINT64_MAX while paused. */
    uint64_t sampling_since;
    uint64_t cpu_ns_while_paused;
    uint64_t next_count_at;
    uint64_t tracking_rests_until;
    uint64_t jitter_seed;
    struct progress progress;
};

static bool is_paused(const struct drain *drain)
{
    return drain->sampling_since == UINT64_MAX;
}

/**
 * A child inherits taps early in a fork, and shows in /proc late. One that was in between during
 * the attach has none. That can only be a tapped thread's first fork, so tap that child as well.
 */
static void tap_doubtful_child(struct drain *drain, const struct event *fork)
{
    struct taps *taps = drain->taps;
    struct tapped_thread *parent = map_get(&taps->threads_by_tid, fork->fork.parent_tid);
    if (!drain->options.attached || fork->time > drain->started_at + FORK_DOUBT_NS || !parent ||
        map_get(&drain->forkers, fork->fork.parent_tid) ||
        map_get(&taps->threads_by_tid, fork->tid))
        return;
    map_put(&drain->forkers, fork->fork.parent_tid, parent);
    map_put(&drain->forkers, fork->tid, parent); // or each generation would cast doubt on the next
    taps->attrs.sampler.disabled &= is_paused(drain);
    struct thread_id child = { (pid_t)fork->pid, (pid_t)fork->tid };
    // Nearly always it has inherited its taps, so a failure is not worth the recording.
    (void)!taps_add(taps, child, parent->sampled);
}

static void deliver_loss(struct drain *drain, size_t channel, uint64_t count, uint64_t time)
{
    struct lane *lane = &drain->lanes[channel];
    struct event event = { .type = EVENT_LOST, .time = time };
    bool only_tracks = drain->taps->channels.items[channel].only_tracks;
    event.lost.since = MIN(lane->latest_time, time);
    event.lost.samples = only_tracks ? 0 : count;
    event.lost.records = only_tracks ? count : 0;
    lane->reported_losses += count;
    queue_push(drain->options.queue, &event);
}

static void deliver(struct drain *drain, size_t channel)
{
    struct lane *lane = &drain->lanes[channel];
    const struct event *event = &lane->decoded.event;
    if (lane->result == DECODE_OTHER)
        return;
    if (lane->result == DECODE_MALFORMED) {
        deliver_loss(drain, channel, 1, lane->latest_time);
        return;
    }
    if (lane->result != DECODE_EVENT &&
        !throttles_pair(&drain->throttles, lane->result, &lane->decoded))
        return;
    if (event->type == EVENT_LOST) {
        deliver_loss(drain, channel, event->lost.samples, event->time);
        return;
    }
    if (drain->options.attached &&
        overlap_is_duplicate(&drain->overlap, drain->taps, channel, &lane->decoded))
        return;
    if (event->type == EVENT_FORK)
        tap_doubtful_child(drain, event);
    bool is_sampling = event->type == EVENT_SAMPLE || event->type == EVENT_SWITCH;
    if (!is_sampling || event->time >= drain->sampling_since)
        queue_push(drain->options.queue, event);
}

/** Decodes the channel's next record. Returns whether there is one up to `limit`. */
static bool peek(struct drain *drain, size_t channel, uint64_t limit)
{
    struct lane *lane = &drain->lanes[channel];
    lane->record = ring_peek(&drain->taps->channels.items[channel].ring);
    if (!lane->record.size)
        return false;
    lane->result = decode_record(&drain->taps->attrs.sampler, lane->record, &lane->decoded);
    lane->decoded.event.time += (uint64_t)drain->clock_offset;
    return lane->decoded.event.time <= limit || lane->result == DECODE_MALFORMED;
}

static uint32_t *earliest_due(struct drain *drain)
{
    uint32_t *earliest = drain->due_lanes.items;
    vector_for_each (due, &drain->due_lanes)
        if (drain->lanes[*due].decoded.event.time < drain->lanes[*earliest].decoded.event.time)
            earliest = due;
    return earliest;
}

/**
 * `limit` must be read before the rings are. Then whatever led to a record up to it, such as the
 * mapping of a sampled address, is already in some ring.
 */
static void merge_until(struct drain *drain, uint64_t limit)
{
    struct channel *channels = drain->taps->channels.items;
    for (uint32_t i = 0; i < drain->taps->channels.count; i++) {
        ring_refresh(&channels[i].ring);
        if (peek(drain, i, limit))
            vector_push(&drain->due_lanes, i);
    }
    while (drain->due_lanes.count) {
        uint32_t *due = earliest_due(drain);
        struct lane *lane = &drain->lanes[*due];
        deliver(drain, *due);
        lane->latest_time = lane->decoded.event.time;
        ring_consume(&channels[*due].ring, lane->record);
        if (!peek(drain, *due, limit))
            *due = drain->due_lanes.items[--drain->due_lanes.count];
    }
}

static uint64_t read_cpu_ns(const struct drain *drain)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < drain->taps->channels.count; i++)
        if (!drain->taps->channels.items[i].only_tracks)
            sum += taps_count(drain->taps, i).running_ns;
    return sum;
}

static void update_cpu_ns(struct drain *drain, uint64_t now)
{
    if (is_paused(drain))
        return;
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t total = read_cpu_ns(drain);
    cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cost;
    drain->next_count_at = clock_now() + MAX(COUNT_INTERVAL_NS, cost * COUNT_SHARE);
    drain->progress.cpu_ns = total - MIN(total, drain->cpu_ns_while_paused);
    queue_push_count(drain->options.queue, now, drain->progress.cpu_ns);
}

static void drain_once(struct drain *drain)
{
    uint64_t now = clock_now();
    merge_until(drain, now);
    if (now >= drain->next_count_at)
        update_cpu_ns(drain, now);
    if (*drain->options.urgency == URGENCY_LOW && now < drain->progress.read_until + LINGER_NS &&
        !queue_is_pressing(drain->options.queue))
        return;
    drain->progress.read_until = now;
    queue_publish(drain->options.queue, drain->progress);
}

static void drain_last(struct drain *drain)
{
    taps_set_sampling(drain->taps, false);
    uint64_t now = clock_now();
    merge_until(drain, now);
    // The kernel reports a loss with the next record that fits, and there will be none. Its total
    // also has drops that no full ring caused, at no known time; those stay unsampled CPU time.
    for (size_t i = 0; i < drain->taps->channels.count; i++) {
        uint64_t lost = taps_count(drain->taps, i).lost;
        if (lost > drain->lanes[i].reported_losses &&
            drain->taps->channels.items[i].ring.may_have_overflowed)
            deliver_loss(drain, i, lost - drain->lanes[i].reported_losses, now);
    }
    update_cpu_ns(drain, now);
    drain->progress.read_until = now;
    drain->progress.ended = true;
    queue_publish(drain->options.queue, drain->progress);
}

/** Fills in `polls`, and returns how long to wait. */
static uint64_t prepare_polls(struct drain *drain)
{
    size_t count = drain->taps->channels.count;
    bool tracking_rests = clock_now() < drain->tracking_rests_until;
    for (size_t i = 0; i < count; i++) {
        bool rests = tracking_rests && drain->taps->channels.items[i].only_tracks;
        int fd = rests ? -1 : taps_poll_fd(drain->taps, i);
        drain->polls[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
    }
    drain->polls[count] = (struct pollfd){ .fd = drain->stop_fd, .events = POLLIN };
    if (tracking_rests)
        return TRACKING_REST_NS;
    if (*drain->options.urgency == URGENCY_HIGH)
        return pace_jitter(&drain->jitter_seed, HURRIED_WAIT_NS, HURRIED_SPREAD_NS);
    return IDLE_WAIT_NS;
}

/** Returns false when it is time to end. */
static bool wait_for_work(struct drain *drain)
{
    size_t count = drain->taps->channels.count;
    struct timespec timeout = timespec_from_ns(prepare_polls(drain));
    pthread_mutex_unlock(&drain->lock);
    ppoll(drain->polls, count + 1, &timeout, NULL);
    pthread_mutex_lock(&drain->lock);
    for (size_t i = 0; i < count; i++) {
        if (drain->polls[i].revents & (POLLHUP | POLLERR))
            taps_hang_up(drain->taps, i);
        else if (drain->polls[i].revents && drain->taps->channels.items[i].only_tracks)
            drain->tracking_rests_until = clock_now() + TRACKING_REST_NS;
    }
    return !drain->polls[count].revents;
}

static void *run(void *argument)
{
    struct drain *drain = argument;
    pace_ask_for_short_slices();
    LOCK_SCOPE(&drain->lock);
    do
        drain_once(drain);
    while (!taps_have_ended(drain->taps) && wait_for_work(drain));
    drain_last(drain);
    return NULL;
}

struct error *drain_start(const struct drain_options *options, struct drain **ret)
{
    int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0)
        return error_os(errno, "cannot create an eventfd");
    size_t count = options->taps->channels.count;
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){
        .options = *options,
        .taps = options->taps,
        .stop_fd = stop_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .lanes = xcalloc(count, sizeof *drain->lanes),
        .polls = xcalloc(count + 1, sizeof *drain->polls),
        .clock_offset = procfs_clock_offset(0),
        .started_at = clock_now(),
        .sampling_since = options->paused ? UINT64_MAX : 0,
    };
    for (size_t i = 0; i < count; i++)
        drain->lanes[i].latest_time = drain->started_at;
    struct error *error = thread_start("sps-drain", run, drain, &drain->thread);
    drain->is_running = !error;
    if (error)
        drain_destroy(drain);
    else
        *ret = drain;
    return error;
}

void drain_destroy(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    close(drain->stop_fd);
    throttles_deinit(&drain->throttles);
    overlap_deinit(&drain->overlap);
    map_deinit(&drain->forkers);
    vector_deinit(&drain->due_lanes);
    free(drain->lanes);
    free(drain->polls);
    free(drain);
}

void drain_resume(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (!is_paused(drain) || drain->progress.ended)
        return;
    drain->cpu_ns_while_paused = read_cpu_ns(drain) - drain->progress.cpu_ns;
    drain->sampling_since = clock_now();
    taps_set_sampling(drain->taps, true);
    merge_until(drain, drain->sampling_since);
    queue_push_count(drain->options.queue, drain->sampling_since, drain->progress.cpu_ns);
    // Read after switches are on and dated before, so that none falls between the two.
    if (drain->taps->attrs.sampler.context_switch)
        targets_tell_states(drain->options.targets, drain->sampling_since, queue_handle,
                            drain->options.queue);
}

static void catch_up(struct drain *drain)
{
    uint64_t now = clock_now();
    merge_until(drain, now);
    update_cpu_ns(drain, now);
    drain->progress.read_until = now;
    queue_publish(drain->options.queue, drain->progress);
}

void drain_catch_up(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (!drain->progress.ended)
        catch_up(drain);
}

void drain_pause(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (is_paused(drain) || drain->progress.ended)
        return;
    // Without rings of their own, mappings come through the taps that sample.
    if (drain->taps->plan.tracking_ring_bytes)
        taps_set_sampling(drain->taps, false);
    catch_up(drain);
    drain->sampling_since = UINT64_MAX;
}

void drain_stop(struct drain *drain)
{
    if (!drain->is_running)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->is_running = false;
}
