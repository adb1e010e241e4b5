#include "perf/read/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "perf/read/accounting.h"
#include "perf/read/fork_races.h"
#include "perf/read/hotplug.h"
#include "perf/read/merge.h"
#include "perf/read/overlap.h"
#include "source/pace.h"

#define IDLE_WAIT_NS (50 * NS_PER_MS)
#define LINGER_NS (45 * NS_PER_MS)
#define HURRIED_WAIT_NS (5 * NS_PER_MS)
#define HURRIED_SPREAD_NS (2 * NS_PER_MS)
/** Mappings come in bursts. After one wakes us, the next ones wait this long to go together. */
#define TRACKING_REST_NS (500 * NS_PER_US)

struct drain {
    struct drain_options options;
    struct perf_events *perf;
    pthread_t thread;
    bool is_running;
    _Atomic bool wants_stop;
    /** Only cuts the wait short. */
    int stop_fd;

    /** Held by the thread except while it waits. It guards the events and all below. */
    pthread_mutex_t lock;
    struct merger merger;
    struct throttles throttles;
    struct overlap overlap;
    struct fork_races races;
    struct hotplug hotplug;
    struct accounting accounting;
    /** With PLAN_BUSY: the living threads that have inherited events. */
    struct map heirs;
    /** UINT64_MAX while paused. */
    uint64_t sampling_since;
    uint64_t published_until;
    bool has_ended;
    /** One for each channel, and then `stop_fd`. */
    struct pollfd *polls;
    uint64_t tracking_rests_until;
    uint64_t jitter_seed;
};

static bool is_paused(const struct drain *drain)
{
    return drain->sampling_since == UINT64_MAX;
}

static void pass_on(struct drain *drain, const struct event *event)
{
    if (!drain->options.filter)
        queue_push(drain->options.queue, event);
    else if (process_filter_pass(drain->options.filter, event) && event->type == EVENT_SAMPLE)
        accounting_add_sample(&drain->accounting, event->sample.weight);
}

static void deliver_loss(struct drain *drain, size_t channel, uint64_t count, uint64_t time)
{
    uint64_t since = drain->merger.lanes[channel].latest_time;
    struct event loss = accounting_add_loss(&drain->accounting, channel, count, since, time);
    pass_on(drain, &loss);
}

static void follow_threads(struct drain *drain, const struct event *event)
{
    if (event->type == EVENT_FORK) {
        fork_races_note_fork(&drain->races, event);
        if (drain->perf->plan.kind == PLAN_BUSY)
            map_put(&drain->heirs, event->tid, drain);
    } else if (event->type == EVENT_EXIT) {
        map_remove(&drain->heirs, event->tid);
    }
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
    if (drain->options.attached &&
        overlap_is_duplicate(&drain->overlap, drain->perf, channel, &lane->decoded))
        return;
    if (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH)
        follow_threads(drain, event);
    else if (event->time < drain->sampling_since)
        return;
    pass_on(drain, event);
}

static void merge_until(struct drain *drain, uint64_t limit)
{
    merger_run(&drain->merger, limit, deliver, drain);
}

static void tell_cpu_ns(struct drain *drain, uint64_t time)
{
    queue_push_count(drain->options.queue, time, drain->accounting.cpu_ns);
}

static void publish(struct drain *drain, uint64_t now)
{
    drain->published_until = now;
    queue_publish(drain->options.queue,
                  (struct progress){ now, drain->accounting.cpu_ns, drain->has_ended });
}

static void count_and_publish(struct drain *drain, uint64_t now)
{
    if (!is_paused(drain)) {
        accounting_count(&drain->accounting);
        tell_cpu_ns(drain, now);
    }
    publish(drain, now);
}

static void drain_once(struct drain *drain)
{
    uint64_t now = clock_now();
    merge_until(drain, now);
    if (!is_paused(drain))
        fork_races_enable_children(&drain->races);
    if (drain->options.filter) {
        process_filter_tidy(drain->options.filter, now);
        struct event loss;
        if (hotplug_follow(&drain->hotplug, now, &loss))
            pass_on(drain, &loss);
    }
    if (!is_paused(drain) && accounting_count_on(&drain->accounting, now))
        tell_cpu_ns(drain, now);
    if (*drain->options.urgency != URGENCY_LOW || now >= drain->published_until + LINGER_NS ||
        queue_is_pressing(drain->options.queue))
        publish(drain, now);
}

static void drain_last(struct drain *drain)
{
    perf_events_set_sampling(drain->perf, false);
    uint64_t now = clock_now();
    merge_until(drain, now);
    for (size_t i = 0; i < drain->perf->channels.count; i++) {
        uint64_t lost = accounting_untold_loss(&drain->accounting, i);
        if (lost)
            deliver_loss(drain, i, lost, now);
    }
    drain->has_ended = true;
    count_and_publish(drain, now);
}

/** Fills in `polls`, and returns how long to wait. */
static uint64_t prepare_polls(struct drain *drain)
{
    size_t count = drain->perf->channels.count;
    bool tracking_rests = clock_now() < drain->tracking_rests_until;
    bool hurries = *drain->options.urgency == URGENCY_HIGH || drain->accounting.counted_threads;
    for (size_t i = 0; i < count; i++) {
        bool rests = tracking_rests && drain->perf->channels.items[i].only_tracks;
        int fd = rests ? -1 : perf_events_poll_fd(drain->perf, i);
        drain->polls[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
        hurries |= fd == POLL_ELSEWHERE;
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
    size_t count = drain->perf->channels.count;
    struct timespec timeout = timespec_from_ns(prepare_polls(drain));
    pthread_mutex_unlock(&drain->lock);
    ppoll(drain->polls, count + 1, &timeout, NULL);
    pthread_mutex_lock(&drain->lock);
    for (size_t i = 0; i < count; i++) {
        if (drain->polls[i].revents & (POLLHUP | POLLERR))
            perf_events_hang_up(drain->perf, i);
        else if (drain->polls[i].revents && drain->perf->channels.items[i].only_tracks)
            drain->tracking_rests_until = clock_now() + TRACKING_REST_NS;
    }
    return !drain->wants_stop;
}

static bool targets_have_ended(struct drain *drain)
{
    if (drain->options.filter)
        return !drain->options.targets->is_machine &&
               process_filter_is_empty(drain->options.filter);
    return perf_events_have_ended(drain->perf) &&
           !(drain->perf->plan.kind == PLAN_BUSY && targets_are_alive(drain->options.targets));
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
    size_t count = options->perf->channels.count;
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){
        .options = *options,
        .perf = options->perf,
        .stop_fd = stop_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .polls = xcalloc(count + 1, sizeof *drain->polls),
        .sampling_since = options->paused ? UINT64_MAX : 0,
    };
    merger_init(&drain->merger, drain->perf, clock_now());
    fork_races_init(&drain->races, drain->perf, options->attached);
    hotplug_init(&drain->hotplug, drain->perf);
    accounting_init(&drain->accounting, drain->perf,
                    options->filter && !options->targets->is_machine);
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
    fork_races_deinit(&drain->races);
    hotplug_deinit(&drain->hotplug);
    accounting_deinit(&drain->accounting);
    map_deinit(&drain->heirs);
    merger_deinit(&drain->merger);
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
    if (!is_paused(drain) || drain->has_ended)
        return;
    accounting_end_pause(&drain->accounting);
    drain->sampling_since = clock_now();
    perf_events_set_sampling(drain->perf, true);
    fork_races_note_resume(&drain->races);
    merge_until(drain, drain->sampling_since);
    tell_cpu_ns(drain, drain->sampling_since);
    // Read after switches are on and dated before, so that none falls between the two.
    if (drain->perf->attrs.sampler.context_switch)
        targets_tell_states(drain->options.targets, drain->sampling_since, handle_own, drain);
}

static void catch_up(struct drain *drain)
{
    uint64_t now = clock_now();
    merge_until(drain, now);
    count_and_publish(drain, now);
}

void drain_catch_up(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (!drain->has_ended)
        catch_up(drain);
}

void drain_pause(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (is_paused(drain) || drain->has_ended)
        return;
    // Without rings of their own, mappings come through the events that sample.
    if (drain->perf->plan.rings.tracking)
        perf_events_set_sampling(drain->perf, false);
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
    if (drain->has_ended || map_get(&drain->perf->threads_by_tid, (uint64_t)tid))
        return true;
    merge_until(drain, clock_now());
    return map_get(&drain->heirs, (uint64_t)tid);
}

bool drain_watch_late(struct drain *drain, struct thread_id thread)
{
    LOCK_SCOPE(&drain->lock);
    if (drain->has_ended || drain->perf->threads.count >= drain->perf->plan.max_threads)
        return false;
    uint64_t now = clock_now();
    merge_until(drain, now);
    if (perf_events_add(drain->perf, thread, true))
        return false;
    procfs_tell_name(thread, now, handle_own, drain);
    if (drain->perf->attrs.sampler.context_switch && !is_paused(drain))
        targets_tell_state(thread, now, handle_own, drain);
    return true;
}

uint64_t drain_count_unwatched(struct drain *drain, uint64_t ns)
{
    LOCK_SCOPE(&drain->lock);
    uint64_t counted = is_paused(drain) || drain->has_ended ? 0 : ns;
    drain->accounting.uncounted_ns += counted;
    return counted;
}
