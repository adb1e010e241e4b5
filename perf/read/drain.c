#include "perf/read/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/thread.h"
#include "perf/read/accounting.h"
#include "perf/read/breakpoints.h"
#include "perf/read/fork_races.h"
#include "perf/read/forkers.h"
#include "perf/read/hotplug.h"
#include "perf/read/merge.h"
#include "perf/read/overlap.h"
#include "perf/read/readers.h"
#include "perf/read/relief.h"
#include "source/pace.h"

#define IDLE_WAIT_NS (50 * NS_PER_MS)
/** Less than the reader waits at most, so that it has no wake-ups of its own. */
#define LEAST_URGENT_WAIT_NS (900 * NS_PER_MS)
#define USUAL_WAIT_NS (20 * NS_PER_MS)
#define LINGER_NS (45 * NS_PER_MS)
#define HURRIED_WAIT_NS (5 * NS_PER_MS)
#define HURRIED_SPREAD_NS (2 * NS_PER_MS)
/** Mappings come in bursts. After one wakes us, the next ones wait this long to go together. */
#define TRACKING_REST_NS (500 * NS_PER_US)
/** Less while the children that are born meanwhile all get one period. */
#define BIRTHS_REST_NS (200 * NS_PER_US)
/** By then an eager reader has come for a sample, or is too late for a read. */
#define READER_GRACE_NS (20 * NS_PER_MS)

static const struct event shared_counter_note = {
    EVENT_NOTE,
    .note = { SCALED_CAUSE, SCALED_ADVICE },
};

static const struct event shortfall_note = {
    EVENT_NOTE,
    .note = { "an event's samples stand for under 90% of its count",
              "Short threads end before their next sample; try a smaller period with -c." },
};

struct drain {
    struct drain_options options;
    struct perf_events *perf;
    pthread_t thread;
    bool is_running;
    _Atomic bool wants_stop;
    /** Only cuts the wait short. */
    int wake_fd;

    /** Held by the thread except while it waits. It guards the events and all below. */
    pthread_mutex_t lock;
    struct merger merger;
    struct readers *readers;
    struct relief *relief;
    struct forkers forkers;
    struct breakpoints breakpoints;
    struct throttles throttles;
    struct overlap overlap;
    struct fork_races races;
    struct hotplug hotplug;
    struct accounting accounting;
    /** With PLAN_BUSY, the living threads that have inherited events; if it adopts, all living
     * ones. */
    struct map heirs;
    /** UINT64_MAX while paused. */
    uint64_t sampling_since;
    uint64_t published_until;
    bool has_urgent_sample;
    uint64_t last_round;
    /** Births less exits. */
    int64_t thread_balance;
    /** Since the last count. */
    bool has_lost;
    bool has_met_crowd;
    bool has_ended;
    /** One for each channel that only tracks, and then `wake_fd`. */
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
    else if (process_filter_pass(drain->options.filter, event) && event->type == EVENT_SAMPLE &&
             !event->further)
        accounting_add_sample(&drain->accounting, event->sample.weight);
}

static void deliver_loss(struct drain *drain, size_t channel, struct event loss, uint64_t dropped)
{
    drain->accounting.told_losses[channel] += dropped;
    drain->has_lost = true;
    loss.lost.is_mixed = !drain->perf->plan.rings.tracking;
    pass_on(drain, &loss);
}

static void add_heir(struct drain *drain, struct thread_id thread)
{
    free(map_get(&drain->heirs, (uint64_t)thread.tid));
    map_put(&drain->heirs, (uint64_t)thread.tid, xmemdup(&thread, sizeof thread));
}

static void follow_threads(struct drain *drain, const struct event *event)
{
    drain->thread_balance += (event->type == EVENT_FORK) - (event->type == EVENT_EXIT);
    if (event->type == EVENT_FORK) {
        fork_races_note_fork(&drain->races, event);
        if (drain->perf->plan.kind == PLAN_BUSY || drain->options.adopts)
            add_heir(drain, (struct thread_id){ (pid_t)event->pid, (pid_t)event->tid });
    } else if (event->type == EVENT_EXIT) {
        free(map_remove(&drain->heirs, event->tid));
    }
}

static void scale_sample(struct drain *drain, struct event *event)
{
    struct accounting *accounting = &drain->accounting;
    event->sample.weight =
        (uint64_t)((double)event->sample.weight * accounting->scales[event->further]);
    if (!accounting->has_scaled)
        queue_push(drain->options.queue, &shared_counter_note);
    accounting->has_scaled = true;
}

static void deliver(void *context, size_t channel, struct letter *letter)
{
    struct drain *drain = context;
    const struct event *event = &letter->decoded.event;
    if (letter->result != DECODE_EVENT &&
        !throttles_pair(&drain->throttles, letter->result, &letter->decoded))
        return;
    if (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH &&
        !breakpoints_follow(&drain->breakpoints, &letter->decoded))
        return;
    if (event->type == EVENT_BREAKPOINT) {
        pass_on(drain, event);
        return;
    }
    if (event->type == EVENT_LOST) {
        deliver_loss(drain, channel, *event, letter->dropped);
        return;
    }
    if (event->type == EVENT_SAMPLE)
        drain->accounting.sampled[event->further] += event->sample.weight;
    if (drain->options.attached && !letter->is_young &&
        overlap_is_duplicate(&drain->overlap, drain->perf, channel, &letter->decoded))
        return;
    if (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH)
        follow_threads(drain, event);
    else if (event->time < drain->sampling_since)
        return;
    if (event->type == EVENT_SAMPLE && drain->accounting.scales[event->further] > 0)
        scale_sample(drain, &letter->decoded.event);
    if (!event->further && ((!is_paused(drain) && !drain->has_ended) || event->type == EVENT_EXIT))
        forkers_follow(&drain->forkers, letter);
    drain->has_urgent_sample |= letter->is_urgent;
    pass_on(drain, event);
}

static void merge_until(struct drain *drain, uint64_t limit)
{
    merger_run(&drain->merger, limit, MERGE_ALL, deliver, drain);
}

static void tell_cpu_ns(struct drain *drain, uint64_t time)
{
    queue_push_count(drain->options.queue, time, drain->accounting.cpu_ns);
    for (uint32_t further = 1; drain->has_lost && further <= drain->perf->attrs.further_count;
         further++) {
        struct event loss = { EVENT_LOST, .further = further, .time = time, .lost.since = time };
        if ((loss.lost.samples = accounting_take_loss(&drain->accounting, further)))
            pass_on(drain, &loss);
    }
    drain->has_lost = false;
}

static void publish(struct drain *drain, uint64_t now)
{
    drain->published_until = now;
    drain->has_urgent_sample = false;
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

/** No reader may be at a ring that is replaced. */
static void follow_hotplug(struct drain *drain, uint64_t now)
{
    if (now < drain->hotplug.next_look_at)
        return;
    struct event loss;
    for (size_t i = 0; i < drain->perf->cpu_count; i++)
        pthread_mutex_lock(&drain->merger.inboxes[i].lock);
    bool has_lost = hotplug_follow(&drain->hotplug, now, &loss);
    for (size_t i = 0; i < drain->perf->cpu_count; i++)
        pthread_mutex_unlock(&drain->merger.inboxes[i].lock);
    if (has_lost)
        pass_on(drain, &loss);
}

static void drain_once(struct drain *drain)
{
    uint64_t began = clock_now();
    uint64_t spare_from = readers_are_eager(drain->readers) ? began - READER_GRACE_NS : began;
    if (!is_paused(drain))
        accounting_rescale(&drain->accounting, began);
    uint64_t now = merger_run(&drain->merger, began, spare_from, deliver, drain);
    now = MAX(now, drain->published_until);
    if (drain->perf->plan.has_bursts && queue_is_behind(drain->options.queue))
        readers_brake(drain->readers, began);
    readers_steer(drain->readers, began);
    forkers_steer(&drain->forkers, began);
    breakpoints_steer(&drain->breakpoints, now);
    drain->last_round = began;
    if (!is_paused(drain))
        fork_races_enable_children(&drain->races);
    if (drain->options.filter) {
        process_filter_tidy(drain->options.filter, now);
        follow_hotplug(drain, now);
    }
    if (!is_paused(drain) && accounting_count_on(&drain->accounting, now))
        tell_cpu_ns(drain, now);
    enum urgency urgency = *drain->options.urgency;
    uint64_t linger_ns = urgency == URGENCY_LEAST ? LEAST_URGENT_WAIT_NS * 9 / 10 : LINGER_NS;
    if (urgency < URGENCY_LOW || now >= drain->published_until + linger_ns ||
        drain->has_urgent_sample || queue_is_pressing(drain->options.queue))
        publish(drain, now);
}

static bool relieve(void *context, bool is_first)
{
    struct drain *drain = context;
    uint64_t began = clock_now();
    size_t count = drain->merger.count, first = hash_u64(began) % count;
    bool is_crowded = false;
    for (size_t i = 0; i < count; i++) {
        struct inbox *inbox = &drain->merger.inboxes[(first + i) % count];
        inbox_relieve(inbox, began, is_first);
        is_crowded |= inbox_is_crowded(inbox, began);
    }
    if (is_first || !is_crowded || pthread_mutex_trylock(&drain->lock))
        return is_crowded;
    if (began > drain->last_round + IDLE_WAIT_NS + HURRIED_WAIT_NS)
        drain_once(drain);
    pthread_mutex_unlock(&drain->lock);
    return true;
}

static void prepare_for_crowd(struct drain *drain)
{
    size_t threads = (size_t)MAX((int64_t)drain->perf->threads.count + drain->thread_balance, 0);
    size_t cpus = drain->perf->cpu_count;
    relief_prepare(drain->relief, threads, cpus);
    if (drain->has_met_crowd || !is_crowd(threads, cpus))
        return;
    drain->has_met_crowd = true;
    for (size_t i = 0; i < cpus; i++)
        inbox_prepare_for_crowd(&drain->merger.inboxes[i]);
}

static void drain_last(struct drain *drain)
{
    perf_events_set_sampling(drain->perf, false);
    for (size_t i = 0; i < drain->perf->cpu_count; i++)
        perf_events_signal_samples(drain->perf, i, 0);
    relief_destroy(TAKE(drain->relief));
    readers_destroy(TAKE(drain->readers));
    forkers_close_timers(&drain->forkers);
    uint64_t now = clock_now();
    drain->has_ended = true;
    merge_until(drain, now);
    breakpoints_set(&drain->breakpoints, &(struct breakpoint_wish){ 0 });
    for (size_t i = 0; i < drain->perf->channels.count; i++)
        inbox_end(&drain->merger.inboxes[i], accounting_untold_loss(&drain->accounting, i), now);
    merge_until(drain, now);
    if (accounting_has_shortfall(&drain->accounting))
        queue_push(drain->options.queue, &shortfall_note);
    count_and_publish(drain, now);
}

static uint64_t rest_ns(const struct drain *drain)
{
    return drain->forkers.timers.count ? BIRTHS_REST_NS : TRACKING_REST_NS;
}

static uint64_t time_to_wait(struct drain *drain, uint64_t now, bool hurries)
{
    // Without a ring of their own, births wake nobody.
    bool awaits_births =
        !drain->perf->plan.rings.tracking && forkers_are_busy(&drain->forkers, now);
    if (now < drain->tracking_rests_until || awaits_births)
        return rest_ns(drain);
    enum urgency urgency = *drain->options.urgency;
    if (hurries || urgency == URGENCY_HIGH || drain->accounting.counted_threads ||
        readers_are_short(drain->readers))
        return pace_jitter(&drain->jitter_seed, HURRIED_WAIT_NS, HURRIED_SPREAD_NS);
    if (urgency == URGENCY_LEAST && drain->perf->plan.rings.tracking)
        return LEAST_URGENT_WAIT_NS -
               MIN(now - MIN(now, drain->published_until), LEAST_URGENT_WAIT_NS - IDLE_WAIT_NS);
    return urgency >= URGENCY_LOW ? IDLE_WAIT_NS : USUAL_WAIT_NS;
}

/** Returns false when it is time to end. */
static bool wait_for_work(struct drain *drain)
{
    size_t first = drain->perf->cpu_count, count = drain->perf->channels.count - first;
    uint64_t now = clock_now();
    bool hurries = false;
    for (size_t i = 0; i < count; i++) {
        int fd = perf_events_poll_fd(drain->perf, first + i);
        drain->polls[i] =
            (struct pollfd){ now < drain->tracking_rests_until ? -1 : fd, .events = POLLIN };
        hurries |= fd == POLL_ELSEWHERE;
    }
    drain->polls[count] = (struct pollfd){ drain->wake_fd, .events = POLLIN };
    struct timespec timeout = timespec_from_ns(time_to_wait(drain, now, hurries));
    pthread_mutex_unlock(&drain->lock);
    ppoll(drain->polls, count + 1, &timeout, NULL);
    if (drain->polls[count].revents)
        eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
    pthread_mutex_lock(&drain->lock);
    for (size_t i = 0; i < count; i++) {
        if (drain->polls[i].revents & (POLLHUP | POLLERR))
            perf_events_hang_up(drain->perf, first + i);
        else if (drain->polls[i].revents)
            drain->tracking_rests_until = clock_now() + rest_ns(drain);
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
    pace_ask_for_slices(SHORT_SLICE_NS);
    pace_ask_for_priority();
    LOCK_SCOPE(&drain->lock);
    do {
        drain_once(drain);
        prepare_for_crowd(drain);
    } while (!targets_have_ended(drain) && wait_for_work(drain));
    drain_last(drain);
    return NULL;
}

struct error *drain_start(const struct drain_options *options, struct drain **ret)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return error_os(errno, "cannot create an eventfd");
    size_t count = options->perf->channels.count;
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){
        .options = *options,
        .perf = options->perf,
        .wake_fd = wake_fd,
        .breakpoints = { .perf = options->perf },
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .polls = xcalloc(count + 1, sizeof *drain->polls),
        .sampling_since = options->paused ? UINT64_MAX : 0,
    };
    merger_init(&drain->merger, drain->perf, options->reach);
    drain->readers = readers_create(drain->perf, drain->merger.inboxes, wake_fd);
    drain->relief = relief_create(relieve, drain);
    forkers_init(&drain->forkers, drain->perf, drain->merger.inboxes);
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
    relief_destroy(drain->relief);
    readers_destroy(drain->readers);
    forkers_deinit(&drain->forkers);
    close(drain->wake_fd);
    throttles_deinit(&drain->throttles);
    overlap_deinit(&drain->overlap);
    fork_races_deinit(&drain->races);
    hotplug_deinit(&drain->hotplug);
    accounting_deinit(&drain->accounting);
    map_free_all(&drain->heirs);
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
    if (!drain->perf->attrs.sampler.context_switch)
        return;
    targets_tell_states(drain->options.targets, drain->sampling_since, handle_own, drain);
    if (drain->options.adopts)
        map_for_each (heir, &drain->heirs)
            targets_tell_state(*(struct thread_id *)heir->value, drain->sampling_since, handle_own,
                               drain);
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
    forkers_close_timers(&drain->forkers);
    breakpoints_set(&drain->breakpoints, &(struct breakpoint_wish){ 0 });
}

bool drain_set_breakpoints(struct drain *drain, const struct breakpoint_wish *wish)
{
    LOCK_SCOPE(&drain->lock);
    return !is_paused(drain) && !drain->has_ended && breakpoints_set(&drain->breakpoints, wish);
}

void drain_stop(struct drain *drain)
{
    if (!drain->is_running)
        return;
    drain->wants_stop = true;
    eventfd_write(drain->wake_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->is_running = false;
}

/** Their last records have to be taken first, while their events are still known. */
static void remove_ended_threads(struct drain *drain)
{
    SCOPED(vector_guard) struct watched_threads ended = { 0 };
    perf_events_list_ended(drain->perf, &ended);
    merge_until(drain, clock_now());
    vector_for_each (thread, &ended)
        accounting_remove_thread(&drain->accounting, *thread);
}

/** Adds the threads that have no events yet to `adopted`. */
static int adopt_threads(struct drain *drain, pid_t pid, struct thread_ids *adopted)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    int number = procfs_list_threads(pid, &threads);
    vector_for_each (thread, &threads) {
        if (map_get(&drain->heirs, (uint64_t)thread->tid) ||
            !procfs_state_is_alive(procfs_state(*thread)))
            continue;
        struct perf_events *perf = drain->perf;
        int refusal = perf->threads.count < perf->plan.max_threads
                          ? perf_events_add(perf, *thread, true)
                          : EMFILE;
        if (!refusal) {
            add_heir(drain, *thread);
            vector_push(adopted, *thread);
        } else if (procfs_state_is_alive(procfs_state(*thread))) {
            return refusal;
        }
    }
    return number;
}

int drain_adopt(struct drain *drain, pid_t pid)
{
    LOCK_SCOPE(&drain->lock);
    if (drain->has_ended)
        return ESRCH;
    merge_until(drain, clock_now());
    if (map_get(&drain->heirs, (uint64_t)pid))
        return EEXIST;
    remove_ended_threads(drain);
    uint64_t began = clock_now();
    SCOPED(vector_guard) struct thread_ids adopted = { 0 };
    int number = 0;
    // A thread that has no events yet may start another meanwhile.
    for (size_t known = SIZE_MAX, listings = 0;
         !number && adopted.count != known && listings++ < MAX_LISTINGS;) {
        known = adopted.count;
        number = adopt_threads(drain, pid, &adopted);
    }
    fork_races_note_attach(&drain->races);
    // Read after the events are open and dated before, so that no change falls between the two.
    targets_tell_threads(drain->options.targets, &adopted, began, handle_own, drain);
    if (drain->perf->attrs.sampler.context_switch && !is_paused(drain))
        vector_for_each (thread, &adopted)
            targets_tell_state(*thread, began, handle_own, drain);
    eventfd_write(drain->wake_fd, 1);
    return number ?: adopted.count ? 0 : ESRCH;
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
