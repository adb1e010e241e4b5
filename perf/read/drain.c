#include "perf/read/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/thread.h"
#include "perf/crowds/relief.h"
#include "perf/read/hotplug.h"
#include "perf/read/latecomers.h"
#include "perf/read/readers.h"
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

static const struct event shortfall_note = {
    EVENT_NOTE,
    .note = { "an event's samples stand for under 90% of its count",
              "Short threads end before their next sample; try a smaller period with -c." },
};

struct drain {
    struct perf_events *perf;
    pthread_t thread;
    bool is_running;
    _Atomic bool wants_stop;
    /** Only cuts the wait short. */
    int wake_fd;

    /** Held by the thread except while it waits. It guards the events and all below. */
    pthread_mutex_t lock;
    struct stream stream;
    struct readers *readers;
    struct relief *relief;
    struct hotplug hotplug;
    uint64_t published_until;
    uint64_t last_round;
    bool has_met_crowd;
    /** One for each channel that only tracks, and then `wake_fd`. */
    struct pollfd *polls;
    uint64_t tracking_rests_until;
    uint64_t jitter_seed;
};

static void publish(struct drain *drain, uint64_t now)
{
    struct stream *stream = &drain->stream;
    drain->published_until = now;
    stream->has_urgent_sample = false;
    queue_publish(stream->options.queue,
                  (struct progress){ now, stream->accounting.cpu_ns, stream->has_ended });
}

static void count_and_publish(struct drain *drain, uint64_t now)
{
    if (!stream_is_paused(&drain->stream)) {
        accounting_count(&drain->stream.accounting);
        stream_tell_cpu_ns(&drain->stream, now);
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
        pthread_mutex_lock(&drain->stream.merger.inboxes[i].lock);
    bool has_lost = hotplug_follow(&drain->hotplug, now, &loss);
    for (size_t i = 0; i < drain->perf->cpu_count; i++)
        pthread_mutex_unlock(&drain->stream.merger.inboxes[i].lock);
    if (has_lost)
        stream_pass_on(&drain->stream, &loss);
}

static void drain_once(struct drain *drain)
{
    struct stream *stream = &drain->stream;
    uint64_t began = clock_now();
    uint64_t spare_from = readers_are_eager(drain->readers) ? began - READER_GRACE_NS : began;
    if (!stream_is_paused(stream))
        accounting_rescale(&stream->accounting, began);
    uint64_t now = stream_advance(stream, began, spare_from);
    now = MAX(now, drain->published_until);
    if (drain->perf->plan.has_bursts && queue_is_behind(stream->options.queue))
        readers_brake(drain->readers, began);
    readers_steer(drain->readers, began);
    forkers_steer(&stream->forkers, began);
    breakpoints_steer(&stream->breakpoints, now);
    drain->last_round = began;
    if (!stream_is_paused(stream))
        fork_races_enable_children(&stream->races);
    if (stream->options.filter) {
        process_filter_tidy(stream->options.filter, now);
        follow_hotplug(drain, now);
    }
    if (!stream_is_paused(stream) && accounting_count_on(&stream->accounting, now))
        stream_tell_cpu_ns(stream, now);
    enum urgency urgency = *stream->options.urgency;
    uint64_t linger_ns = urgency == URGENCY_LEAST ? LEAST_URGENT_WAIT_NS * 9 / 10 : LINGER_NS;
    if (urgency < URGENCY_LOW || now >= drain->published_until + linger_ns ||
        stream->has_urgent_sample || queue_is_pressing(stream->options.queue))
        publish(drain, now);
}

static bool relieve(void *context, bool is_first)
{
    struct drain *drain = context;
    uint64_t began = clock_now();
    size_t count = drain->stream.merger.count, first = hash_u64(began) % count;
    bool is_crowded = false;
    for (size_t i = 0; i < count; i++) {
        struct inbox *inbox = &drain->stream.merger.inboxes[(first + i) % count];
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
    size_t threads =
        (size_t)MAX((int64_t)drain->perf->threads.count + drain->stream.thread_balance, 0);
    size_t cpus = drain->perf->cpu_count;
    relief_prepare(drain->relief, threads, cpus);
    if (drain->has_met_crowd || !is_crowd(threads, cpus))
        return;
    drain->has_met_crowd = true;
    for (size_t i = 0; i < cpus; i++)
        inbox_prepare_for_crowd(&drain->stream.merger.inboxes[i]);
}

static void drain_last(struct drain *drain)
{
    struct stream *stream = &drain->stream;
    perf_events_set_sampling(drain->perf, false);
    for (size_t i = 0; i < drain->perf->cpu_count; i++)
        perf_events_signal_samples(drain->perf, i, 0);
    relief_destroy(TAKE(drain->relief));
    readers_destroy(TAKE(drain->readers));
    forkers_close_timers(&stream->forkers);
    uint64_t now = clock_now();
    stream->has_ended = true;
    stream_catch_up(stream, now);
    breakpoints_set(&stream->breakpoints, &(struct breakpoint_wish){ 0 });
    for (size_t i = 0; i < drain->perf->channels.count; i++)
        inbox_end(&stream->merger.inboxes[i], accounting_untold_loss(&stream->accounting, i), now);
    stream_catch_up(stream, now);
    if (accounting_has_shortfall(&stream->accounting))
        queue_push(stream->options.queue, &shortfall_note);
    count_and_publish(drain, now);
}

static uint64_t rest_ns(const struct drain *drain)
{
    return drain->stream.forkers.timers.count ? BIRTHS_REST_NS : TRACKING_REST_NS;
}

static uint64_t time_to_wait(struct drain *drain, uint64_t now, bool hurries)
{
    // Without a ring of their own, births wake nobody.
    bool awaits_births =
        !drain->perf->plan.rings.tracking && forkers_are_busy(&drain->stream.forkers, now);
    if (now < drain->tracking_rests_until || awaits_births)
        return rest_ns(drain);
    enum urgency urgency = *drain->stream.options.urgency;
    if (hurries || urgency == URGENCY_HIGH || drain->stream.accounting.counted_threads ||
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
    struct stream *stream = &drain->stream;
    if (stream->options.filter)
        return !stream->options.targets->is_machine &&
               process_filter_is_empty(stream->options.filter);
    return perf_events_have_ended(drain->perf) &&
           !(drain->perf->plan.kind == PLAN_BUSY && targets_are_alive(stream->options.targets));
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

struct error *drain_start(const struct stream_options *options, struct drain **ret)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return error_os(errno, "cannot create an eventfd");
    size_t count = options->perf->channels.count;
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){
        .perf = options->perf,
        .wake_fd = wake_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .polls = xcalloc(count + 1, sizeof *drain->polls),
    };
    stream_init(&drain->stream, options);
    drain->readers = readers_create(drain->perf, drain->stream.merger.inboxes, wake_fd);
    drain->relief = relief_create(relieve, drain);
    hotplug_init(&drain->hotplug, drain->perf);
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
    close(drain->wake_fd);
    hotplug_deinit(&drain->hotplug);
    stream_deinit(&drain->stream);
    free(drain->polls);
    free(drain);
}

void drain_resume(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    struct stream *stream = &drain->stream;
    if (!stream_is_paused(stream) || stream->has_ended)
        return;
    accounting_end_pause(&stream->accounting);
    stream->sampling_since = clock_now();
    perf_events_set_sampling(drain->perf, true);
    fork_races_note_resume(&stream->races);
    stream_catch_up(stream, stream->sampling_since);
    stream_tell_cpu_ns(stream, stream->sampling_since);
    // Read after switches are on and dated before, so that none falls between the two.
    if (!drain->perf->attrs.sampler.context_switch)
        return;
    targets_tell_states(stream->options.targets, stream->sampling_since, stream_handle, stream);
    if (stream->options.adopts)
        map_for_each (heir, &stream->heirs)
            targets_tell_state(*(struct thread_id *)heir->value, stream->sampling_since,
                               stream_handle, stream);
}

static void catch_up(struct drain *drain)
{
    uint64_t now = clock_now();
    stream_catch_up(&drain->stream, now);
    count_and_publish(drain, now);
}

void drain_catch_up(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    if (!drain->stream.has_ended)
        catch_up(drain);
}

void drain_pause(struct drain *drain)
{
    LOCK_SCOPE(&drain->lock);
    struct stream *stream = &drain->stream;
    if (stream_is_paused(stream) || stream->has_ended)
        return;
    // Without rings of their own, mappings come through the events that sample.
    if (drain->perf->plan.rings.tracking)
        perf_events_set_sampling(drain->perf, false);
    catch_up(drain);
    stream->sampling_since = UINT64_MAX;
    forkers_close_timers(&stream->forkers);
    breakpoints_set(&stream->breakpoints, &(struct breakpoint_wish){ 0 });
}

bool drain_set_breakpoints(struct drain *drain, const struct breakpoint_wish *wish)
{
    LOCK_SCOPE(&drain->lock);
    return !stream_is_paused(&drain->stream) && !drain->stream.has_ended &&
           breakpoints_set(&drain->stream.breakpoints, wish);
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

int drain_adopt(struct drain *drain, pid_t pid)
{
    LOCK_SCOPE(&drain->lock);
    int number = latecomers_adopt(&drain->stream, pid);
    eventfd_write(drain->wake_fd, 1);
    return number;
}

bool drain_watches(struct drain *drain, pid_t tid)
{
    LOCK_SCOPE(&drain->lock);
    return latecomers_is_watched(&drain->stream, tid);
}

bool drain_watch_late(struct drain *drain, struct thread_id thread)
{
    LOCK_SCOPE(&drain->lock);
    return latecomers_watch(&drain->stream, thread);
}

uint64_t drain_count_unwatched(struct drain *drain, uint64_t ns)
{
    LOCK_SCOPE(&drain->lock);
    uint64_t counted = stream_is_paused(&drain->stream) || drain->stream.has_ended ? 0 : ns;
    drain->stream.accounting.uncounted_ns += counted;
    return counted;
}
