#include "perf/open/taps.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"

/** Work on some threads' taps, to be done where their descriptors are. */
struct errand {
    struct taps *taps;
    void (*visit)(struct errand *errand, struct tapped_thread *thread);
    /** Each visitor has its own use for these. */
    uint64_t argument;
    uint64_t result;

    struct tapped_thread *const *threads;
    size_t count;
};

static void visit_each(void *argument)
{
    struct errand *errand = argument;
    for (size_t i = 0; i < errand->count; i++)
        errand->visit(errand, errand->threads[i]);
}

static uint64_t run_errand(struct errand errand, struct tapped_thread *const *threads, size_t count)
{
    for (size_t done = 0; done < count; done += errand.count) {
        errand.threads = threads + done;
        struct annex *annex = errand.threads[0]->annex;
        for (errand.count = 1; done + errand.count < count; errand.count++)
            if (errand.threads[errand.count]->annex != annex)
                break;
        annex_call(annex, visit_each, &errand);
    }
    return errand.result;
}

static uint64_t run_errand_on_all(struct errand errand)
{
    return run_errand(errand, errand.taps->threads.items, errand.taps->threads.count);
}

static void add_channels(struct taps *taps, const struct u32_vector *cpus, struct channel channel)
{
    channel.ring_fd = -1;
    vector_for_each (cpu, cpus) {
        channel.cpu = *cpu;
        vector_push(&taps->channels, channel);
    }
}

void taps_init(struct taps *taps, const struct attrs *attrs, const struct plan *plan,
               const struct cpus *cpus)
{
    *taps = (struct taps){ .attrs = *attrs, .plan = *plan, .room = plan->own_threads };
    for (int tracks = 0; tracks <= (plan->rings.tracking > 0); tracks++) {
        add_channels(taps, &cpus->usable, (struct channel){ .only_tracks = tracks });
        if (plan->standby_rings.samples)
            add_channels(taps, &cpus->standby,
                         (struct channel){ .only_tracks = tracks, .is_standby = true });
    }
}

static void close_tap(struct tap *tap)
{
    if (tap->fd >= 0)
        close(take_fd(&tap->fd));
}

static void close_all(struct errand *errand, struct tapped_thread *thread)
{
    for (size_t i = 0; i < errand->taps->channels.count; i++)
        close_tap(&thread->taps[i]);
}

void taps_deinit(struct taps *taps)
{
    vector_for_each (channel, &taps->channels)
        ring_unmap(&channel->ring);
    run_errand_on_all((struct errand){ taps, .visit = close_all });
    vector_for_each (thread, &taps->threads)
        free(*thread);
    vector_for_each (annex, &taps->annexes)
        annex_destroy(*annex);
    vector_deinit(&taps->annexes);
    vector_deinit(&taps->channels);
    vector_deinit(&taps->threads);
    map_deinit(&taps->threads_by_tid);
    map_deinit(&taps->threads_by_tap);
}

static size_t ring_size(const struct plan *plan, const struct channel *channel)
{
    struct ring_sizes sizes = channel->is_standby ? plan->standby_rings : plan->rings;
    return channel->only_tracks ? sizes.tracking : sizes.samples;
}

/** The first tap of a channel gives it its ring, which outlasts that tap's thread. */
static int connect_tap(const struct plan *plan, struct channel *channel, int fd)
{
    if (channel->ring_fd >= 0)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring_fd) ? errno : 0;
    int number = ring_map(&channel->ring, fd, ring_size(plan, channel));
    if (!number)
        channel->ring_fd = fd;
    return number == EPERM || number == ENOMEM ? ENOBUFS : number;
}

static int open_tap(struct taps *taps, struct tapped_thread *thread, size_t index)
{
    struct channel *channel = &taps->channels.items[index];
    struct tap tap = { .samples = thread->sampled && !channel->only_tracks };
    if (!tap.samples && !channel->only_tracks && taps->plan.rings.tracking)
        return 0;
    // A channel that the first thread left without a ring is of a CPU that can't be had.
    if (channel->ring_fd < 0 && taps->has_rings && taps->plan.kind != PLAN_CPUS)
        return 0;
    struct perf_event_attr attr = tap.samples ? taps->attrs.sampler : taps->attrs.tracker;
    if (!channel->only_tracks)
        attr.wakeup_watermark = attr_watermark(ring_size(&taps->plan, channel));
    SCOPED(fd_guard) int fd = attr_open(&attr, thread->id.tid, (int)channel->cpu);
    // An offline CPU takes no CPU-wide event, and may take no hardware event.
    if (fd < 0)
        return fd == -ENODEV || channel->is_standby ? 0 : -fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &tap.id))
        return errno;
    int number = connect_tap(&taps->plan, channel, fd);
    if (number)
        return number;
    tap.fd = take_fd(&fd);
    thread->taps[index] = tap;
    map_put(&taps->threads_by_tap, tap.id, thread);
    return 0;
}

static void open_all(struct errand *errand, struct tapped_thread *thread)
{
    for (size_t i = 0; i < errand->taps->channels.count && !errand->result; i++)
        errand->result = (uint64_t)open_tap(errand->taps, thread, i);
}

static bool add_annex(struct taps *taps)
{
    SCOPED(vector_guard) struct u32_vector ring_fds = { 0 };
    vector_for_each (channel, &taps->channels)
        if (channel->ring_fd >= 0)
            vector_push(&ring_fds, (uint32_t)channel->ring_fd);
    struct annex *annex;
    if (annex_create(&ring_fds, &annex))
        return false;
    vector_push(&taps->annexes, annex);
    taps->room = taps->plan.annex_threads;
    return true;
}

int taps_add(struct taps *taps, struct thread_id id, bool sampled)
{
    if (!taps->room && taps->has_rings && taps->plan.annex_threads &&
        taps->annexes.count < PLAN_MAX_ANNEXES && !add_annex(taps))
        return ENOLCK;
    size_t count = taps->channels.count;
    struct tapped_thread *thread = xmalloc(sizeof *thread + count * sizeof *thread->taps);
    *thread = (struct tapped_thread){ .id = id, .sampled = sampled };
    // The few that come beyond the plan take from what our own table has in reserve.
    if (taps->room && taps->annexes.count)
        thread->annex = vector_last(&taps->annexes);
    taps->room -= taps->room > 0;
    for (size_t i = 0; i < count; i++)
        thread->taps[i] = (struct tap){ .fd = -1 };
    // Even a thread that exits halfway is kept: its taps may hold a ring, or have heirs.
    vector_push(&taps->threads, thread);
    map_put(&taps->threads_by_tid, (uint64_t)id.tid, thread);
    int number = (int)run_errand((struct errand){ taps, .visit = open_all }, &thread, 1);
    taps->has_rings |= !number && sampled;
    return number;
}

static void switch_samplers(struct errand *errand, struct tapped_thread *thread)
{
    for (size_t i = 0; i < errand->taps->channels.count; i++)
        if (thread->taps[i].fd >= 0 && thread->taps[i].samples)
            ioctl(thread->taps[i].fd,
                  errand->argument ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void taps_set_sampling(struct taps *taps, bool on)
{
    taps->attrs.sampler.disabled = !on;
    run_errand_on_all((struct errand){ taps, .visit = switch_samplers, .argument = on });
}

static void close_earlier(struct errand *errand, struct tapped_thread *thread)
{
    for (size_t i = 0; i < errand->taps->channels.count; i++) {
        struct tap *tap = &thread->taps[i];
        if (tap->id <= errand->argument && tap->fd != errand->taps->channels.items[i].ring_fd)
            close_tap(tap);
    }
}

void taps_close_up_to(struct taps *taps, uint64_t id)
{
    struct tapped_thread *thread = map_get(&taps->threads_by_tap, id);
    if (thread)
        run_errand((struct errand){ taps, .visit = close_earlier, .argument = id }, &thread, 1);
}

bool taps_is_open(const struct taps *taps, size_t channel, uint64_t id)
{
    const struct tapped_thread *thread = map_get(&taps->threads_by_tap, id);
    return thread && thread->taps[channel].fd >= 0;
}

static struct tapped_thread *first_alive(struct taps *taps, size_t index)
{
    struct channel *channel = &taps->channels.items[index];
    for (; channel->first_alive < taps->threads.count; channel->first_alive++) {
        struct tapped_thread *thread = taps->threads.items[channel->first_alive];
        if (thread->taps[index].fd >= 0 && (thread->taps[index].samples || channel->only_tracks))
            return thread;
    }
    return NULL;
}

// A ring wakes every tap that feeds it, so one is enough to poll. A tap hangs up when its thread
// and all of its heirs have exited, and from then on would make poll() return at once.
int taps_poll_fd(struct taps *taps, size_t channel)
{
    const struct tapped_thread *thread = first_alive(taps, channel);
    if (!thread)
        return POLL_ENDED;
    return thread->annex ? POLL_ANNEXED : thread->taps[channel].fd;
}

/** Passes the taps of this thread's table that have hung up. The result: the next one is alive. */
static void pass_ended(struct errand *errand, struct tapped_thread *first)
{
    struct taps *taps = errand->taps;
    size_t channel = errand->argument;
    const struct tapped_thread *thread = first;
    for (; thread && thread->annex == first->annex; thread = first_alive(taps, channel)) {
        errand->result = poll(&(struct pollfd){ .fd = thread->taps[channel].fd }, 1, 0) < 1;
        if (errand->result)
            return;
        taps->channels.items[channel].first_alive++;
    }
}

static bool is_fed(struct taps *taps, size_t channel)
{
    struct errand errand = { taps, .visit = pass_ended, .argument = channel };
    for (struct tapped_thread *thread; (thread = first_alive(taps, channel));)
        if (run_errand(errand, &thread, 1))
            return true;
    return false;
}

void taps_hang_up(struct taps *taps, size_t channel)
{
    // Threads tend to end together, and a round of the drain for each would take long.
    is_fed(taps, channel);
}

bool taps_have_ended(struct taps *taps)
{
    for (size_t i = 0; i < taps->channels.count && !taps->channels.items[i].only_tracks; i++) {
        int fd = taps_poll_fd(taps, i);
        if (fd >= 0 || (fd == POLL_ANNEXED && is_fed(taps, i)))
            return false;
    }
    return true;
}

static struct event_counts read_tap(const struct tap *tap)
{
    struct event_counts counts = { 0 };
    if (tap->fd < 0 || read(tap->fd, &counts, sizeof counts) < 0)
        return (struct event_counts){ 0 };
    return counts;
}

static void add_running_ns(struct errand *errand, struct tapped_thread *thread)
{
    const struct taps *taps = errand->taps;
    for (size_t i = 0; i < taps->channels.count; i++)
        if (thread->taps[i].samples)
            errand->result +=
                read_tap(&thread->taps[i]).running_ns + taps->channels.items[i].retired.running_ns;
}

uint64_t taps_running_ns(struct taps *taps, size_t first, size_t end)
{
    return run_errand((struct errand){ taps, .visit = add_running_ns }, taps->threads.items + first,
                      end - first);
}

static void add_lost(struct errand *errand, struct tapped_thread *thread)
{
    errand->result += read_tap(&thread->taps[errand->argument]).lost;
}

uint64_t taps_lost(struct taps *taps, size_t channel)
{
    return run_errand_on_all((struct errand){ taps, .visit = add_lost, .argument = channel }) +
           taps->channels.items[channel].retired.lost;
}

static void retire_tap(struct taps *taps, struct tap *tap, struct channel *channel)
{
    struct event_counts counts = read_tap(tap);
    channel->retired.running_ns += counts.running_ns;
    channel->retired.lost += counts.lost;
    ring_unmap(&channel->ring);
    close_tap(tap);
    map_remove(&taps->threads_by_tap, tap->id);
    channel->ring_fd = -1;
    channel->first_alive = 0;
    channel->seen_running_ns = 0;
}

bool taps_follow_hotplug(struct taps *taps)
{
    struct tapped_thread *all = taps->threads.items[0];
    size_t count = taps->channels.count;
    size_t cpus = taps->plan.rings.tracking ? count / 2 : count;
    bool has_reopened = false;
    // The last tap of a CPU tracks, so it runs even while sampling is paused.
    for (size_t last = count - cpus; last < count; last++) {
        uint64_t running_ns = read_tap(&all->taps[last]).running_ns;
        if (running_ns > taps->channels.items[last].seen_running_ns) {
            taps->channels.items[last].seen_running_ns = running_ns;
            continue;
        }
        for (size_t i = last % cpus; i < count; i += cpus) {
            retire_tap(taps, &all->taps[i], &taps->channels.items[i]);
            has_reopened |= !open_tap(taps, all, i) && all->taps[i].fd >= 0;
        }
    }
    return has_reopened;
}
