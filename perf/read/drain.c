#include "perf/read/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "perf/read/merge.h"
#include "perf/read/overlap.h"
#include "source/pace.h"

#define IDLE_WAIT_NS (50 * NS_PER_MS)
#define LINGER_NS (45 * NS_PER_MS)
#define HURRIED_WAIT_NS (5 * NS_PER_MS)
#define HURRIED_SPREAD_NS (2 * NS_PER_MS)
/** Mappings come in bursts. After one wakes us, the next ones wait this long to go together. */
#define TRACKING_REST_NS (500 * NS_PER_US)
#define COUNT_INTERVAL_NS (200 * NS_PER_MS)
/** Very many taps are counted less often, and in slices between which the rings are drained. */
#define COUNT_INTERVAL_PER_TAP_NS (200 * NS_PER_US)
#define COUNT_SLICE_TAPS 1024
#define HOTPLUG_INTERVAL_NS (200 * NS_PER_MS)
/** How long after the attach, or a resume, a fork may have been under way during it. */
#define FORK_DOUBT_NS (250 * NS_PER_MS)
/** Enabling very many taps again leaves this many times as long for the rings. */
#define ENABLE_REST_FACTOR 10

struct drain {
    struct drain_options options;
    struct taps *taps;
    pthread_t thread;
    bool is_running;
    _Atomic bool wants_stop;
    /** Only cuts the wait short. */
    int stop_fd;

    /** Held by the thread except while it waits. It guards the taps and all below. */
    pthread_mutex_t lock;
    /** One for each channel; the polls have `stop_fd` after them. */
    uint64_t *reported_losses;
    struct pollfd *polls;
    struct merger merger;
    struct throttles throttles;
    struct overlap overlap;
    /** The tapped threads that have forked since the attach. */
    struct map forkers;
    /** With PLAN_BUSY: the living threads that have inherited taps. */
    struct map heirs;
    uint64_t started_at;
    /** UINT64_MAX while paused. */
    uint64_t sampling_since;
    uint64_t cpu_ns_while_paused;
    /** When the last resume had enabled every tap. */
    uint64_t resumed_at;
    bool child_may_be_off;
    uint64_t next_enable_at;
    /** CPU time that is known otherwise than from the taps' counts. */
    uint64_t uncounted_ns;
    /** A count that is under way: the threads that it has done, and their sum. */
    size_t counted_threads;
    uint64_t counted_ns;
    uint64_t next_count_at;
    uint64_t next_hotplug_check_at;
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
    if (fork->time > drain->started_at + FORK_DOUBT_NS || !parent ||
        map_get(&drain->forkers, fork->fork.parent_tid) ||
        map_get(&taps->threads_by_tid, fork->tid))
        return;
    map_put(&drain->forkers, fork->fork.parent_tid, parent);
    map_put(&drain->forkers, fork->tid, parent); // or each generation would cast doubt on the next
    struct thread_id child = { (pid_t)fork->pid, (pid_t)fork->tid };
    // Nearly always it has inherited its taps, so a failure is not worth the recording.
    (void)!taps_add(taps, child, parent->sampled);
}

/** CPU-wide taps count the time of all, so that of some processes is what their samples weigh. */
static bool is_filtering(const struct drain *drain)
{
    return drain->options.census && !drain->options.targets->is_machine;
}

static void pass_on(struct drain *drain, const struct event *event)
{
    if (!drain->options.census)
        queue_push(drain->options.queue, event);
    else if (census_pass(drain->options.census, event) && is_filtering(drain) &&
             event->type == EVENT_SAMPLE && samples_by_clock(&drain->taps->attrs))
        drain->uncounted_ns += event->sample.weight;
}

static void deliver_loss(struct drain *drain, size_t channel, uint64_t count, uint64_t time)
{
    struct event event = { .type = EVENT_LOST, .time = time };
    bool only_tracks = drain->taps->channels.items[channel].only_tracks;
    event.lost.since = MIN(drain->merger.lanes[channel].latest_time, time);
    event.lost.samples = only_tracks ? 0 : count;
    event.lost.records = only_tracks ? count : 0;
    event.lost.is_mixed = !drain->taps->plan.rings.tracking;
    drain->reported_losses[channel] += count;
    pass_on(drain, &event);
}

/** Looks after the taps of threads that ran while they were tapped. Returns false for a double. */
static bool mind_taps(struct drain *drain, size_t channel, const struct decoded *decoded)
{
    const struct event *event = &decoded->event;
    if (overlap_is_duplicate(&drain->overlap, drain->taps, channel, decoded))
        return false;
    if (event->type == EVENT_FORK)
        tap_doubtful_child(drain, event);
    if (event->type == EVENT_FORK && drain->taps->plan.kind == PLAN_BUSY)
        map_put(&drain->heirs, event->tid, drain);
    else if (event->type == EVENT_EXIT)
        map_remove(&drain->heirs, event->tid);
    return true;
}

static void deliver(void *context, size_t channel)
{
    struct drain *drain = context;
    struct lane *lane = &drain->merger.lanes[channel];
    const struct event *event = &lane->decoded.event;
    if (lane->result == DECODE_OTHER)
        return;
    if (lane->result == DECODE_MALFORMED) {
        deliver_loss(drain, channel, 1, event->time);
        return;
    }
    if (lane->result != DECODE_EVENT &&
        !throttles_pair(&drain->throttles, lane->result, &lane->decoded))
        return;
    if (event->type == EVENT_LOST) {
        deliver_loss(drain, channel, event->lost.samples, event->time);
        return;
    }
    if (drain->options.attached && !mind_taps(drain, channel, &lane->decoded))
        return;
    if (event->type == EVENT_FORK && event->time < drain->resumed_at + FORK_DOUBT_NS)
        drain->child_may_be_off = true;
    bool is_sampling = event->type == EVENT_SAMPLE || event->type == EVENT_SWITCH;
    if (!is_sampling || event->time >= drain->sampling_since)
        pass_on(drain, event);
}

static void merge_until(struct drain *drain, uint64_t limit)
{
    merger_run(&drain->merger, limit, deliver, drain);
}

/** Reads the taps of at most `limit` more threads. Returns whether that completes a count. */
static bool count_on(struct drain *drain, size_t limit, uint64_t *cpu_ns_ret)
{
    size_t first = drain->counted_threads;
    size_t threads = is_filtering(drain) ? 0 : drain->taps->threads.count;
    drain->counted_threads += MIN(limit, threads - first);
    drain->counted_ns += taps_running_ns(drain->taps, first, drain->counted_threads);
    if (drain->counted_threads < threads)
        return false;
    *cpu_ns_ret = drain->counted_ns + drain->uncounted_ns;
    drain->counted_threads = drain->counted_ns = 0;
    return true;
}

static uint64_t read_cpu_ns(struct drain *drain)
{
    uint64_t cpu_ns = drain->counted_threads = drain->counted_ns = 0;
    count_on(drain, SIZE_MAX, &cpu_ns);
    return cpu_ns;
}

static void tell_cpu_ns(struct drain *drain, uint64_t now, uint64_t total)
{
    size_t taps = drain->taps->threads.count * drain->taps->channels.count;
    drain->next_count_at = clock_now() + MAX(COUNT_INTERVAL_NS, taps * COUNT_INTERVAL_PER_TAP_NS);
    drain->progress.cpu_ns = total - MIN(total, drain->cpu_ns_while_paused);
    queue_push_count(drain->options.queue, now, drain->progress.cpu_ns);
}

static void update_cpu_ns(struct drain *drain, uint64_t now)
{
    if (!is_paused(drain))
        tell_cpu_ns(drain, now, read_cpu_ns(drain));
}

static void mind_cpus(struct drain *drain, uint64_t now)
{
    census_tidy(drain->options.census, now);
    if (now < drain->next_hotplug_check_at)
        return;
    // What happened on a CPU before it was tapped is as good as lost.
    struct event loss = { .type = EVENT_LOST, .time = now };
    loss.lost.since = now - HOTPLUG_INTERVAL_NS;
    loss.lost.records = 1;
    if (taps_follow_hotplug(drain->taps))
        pass_on(drain, &loss);
    drain->next_hotplug_check_at = clock_now() + HOTPLUG_INTERVAL_NS;
}

/**
 * A fork copies a tap's state before it links the copy to the tap, so a resume in between leaves
 * the copy off. A context switch can then hand that copy to the parent, and so to all later
 * children.
 */
static void enable_late_children(struct drain *drain)
{
    uint64_t start = clock_now();
    if (!drain->child_may_be_off || is_paused(drain) || start < drain->next_enable_at)
        return;
    drain->child_may_be_off = false;
    taps_set_sampling(drain->taps, true);
    uint64_t end = clock_now();
    drain->next_enable_at = end + ENABLE_REST_FACTOR * (end - start);
}

static void drain_once(struct drain *drain)
{
    uint64_t now = clock_now();
    merge_until(drain, now);
    enable_late_children(drain);
    if (drain->options.census)
        mind_cpus(drain, now);
    uint64_t total;
    if (now >= drain->next_count_at && !is_paused(drain) &&
        count_on(drain, COUNT_SLICE_TAPS / drain->taps->channels.count + 1, &total))
        tell_cpu_ns(drain, now, total);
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
        bool is_suspect = drain->taps->channels.items[i].ring.may_have_overflowed;
        uint64_t lost = is_suspect ? taps_lost(drain->taps, i) : 0;
        if (lost > drain->reported_losses[i])
            deliver_loss(drain, i, lost - drain->reported_losses[i], now);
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
    bool hurries = *drain->options.urgency == URGENCY_HIGH || drain->counted_threads;
    for (size_t i = 0; i < count; i++) {
        bool rests = tracking_rests && drain->taps->channels.items[i].only_tracks;
        int fd = rests ? -1 : taps_poll_fd(drain->taps, i);
        drain->polls[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
        hurries |= fd == POLL_ANNEXED;
    }
    drain->polls[count] = (struct pollfd){ .fd = drain->stop_fd, .events = POLLIN };
    if (tracking_rests)
        return TRACKING_REST_NS;
    if (hurries)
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
    return !drain->wants_stop;
}

static bool targets_have_ended(struct drain *drain)
{
    if (drain->options.census)
        return is_filtering(drain) && census_is_empty(drain->options.census);
    return taps_have_ended(drain->taps) &&
           !(drain->taps->plan.kind == PLAN_BUSY && targets_are_alive(drain->options.targets));
}

static void *run(void *argument)
{
    struct drain *drain = argument;
    pace_ask_for_short_slices();
    LOCK_SCOPE(&drain->lock);
    do
        drain_once(drain);
    while (!targets_have_ended(drain) && wait_for_work(drain));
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
        .reported_losses = xcalloc(count, sizeof *drain->reported_losses),
        .polls = xcalloc(count + 1, sizeof *drain->polls),
        .started_at = clock_now(),
        .sampling_since = options->paused ? UINT64_MAX : 0,
    };
    drain->next_hotplug_check_at = drain->started_at + HOTPLUG_INTERVAL_NS;
    merger_init(&drain->merger, drain->taps, drain->started_at);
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
    map_deinit(&drain->heirs);
    merger_deinit(&drain->merger);
    free(drain->reported_losses);
    free(drain->polls);
    free(drain);
}

static void handle_own(const struct event *event, void *drain)
{
    pass_on(drain, event);
}

void drain_resume(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (!is_paused(drain) || drain->progress.ended)
        return;
    drain->cpu_ns_while_paused = read_cpu_ns(drain) - drain->progress.cpu_ns;
    drain->sampling_since = clock_now();
    taps_set_sampling(drain->taps, true);
    drain->resumed_at = clock_now();
    merge_until(drain, drain->sampling_since);
    queue_push_count(drain->options.queue, drain->sampling_since, drain->progress.cpu_ns);
    // Read after switches are on and dated before, so that none falls between the two.
    if (drain->taps->attrs.sampler.context_switch)
        targets_tell_states(drain->options.targets, drain->sampling_since, handle_own, drain);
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
    if (drain->taps->plan.rings.tracking)
        taps_set_sampling(drain->taps, false);
    catch_up(drain);
    drain->sampling_since = UINT64_MAX;
}

void drain_stop(struct drain *drain)
{
    if (!drain->is_running)
        return;
    drain->wants_stop = true;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->is_running = false;
}

bool drain_watches(struct drain *drain, pid_t tid)
{
    LOCK_SCOPE(&drain->lock);
    if (drain->progress.ended || map_get(&drain->taps->threads_by_tid, (uint64_t)tid))
        return true;
    merge_until(drain, clock_now());
    return map_get(&drain->heirs, (uint64_t)tid);
}

bool drain_tap_late(struct drain *drain, struct thread_id thread)
{
    LOCK_SCOPE(&drain->lock);
    if (drain->progress.ended || drain->taps->threads.count >= drain->taps->plan.max_threads)
        return false;
    uint64_t now = clock_now();
    merge_until(drain, now);
    if (taps_add(drain->taps, thread, true))
        return false;
    procfs_tell_name(thread, now, handle_own, drain);
    if (drain->taps->attrs.sampler.context_switch && !is_paused(drain))
        targets_tell_state(thread, now, handle_own, drain);
    return true;
}

uint64_t drain_count_unwatched(struct drain *drain, uint64_t ns)
{
    LOCK_SCOPE(&drain->lock);
    uint64_t counted = is_paused(drain) || drain->progress.ended ? 0 : ns;
    drain->uncounted_ns += counted;
    return counted;
}

void drain_retell_mappings(struct drain *drain)
{
    // This is slow, so it takes no lock. The queue gives them the time of its latest event.
    targets_tell_mappings(drain->options.targets, 0, queue_handle, drain->options.queue);
}
