#include "perf/taps.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/alloc.h"

static void add_channels(struct taps *taps, const struct u32_vector *cpus, bool only_tracks)
{
    vector_for_each (cpu, cpus)
        vector_push(&taps->channels,
                    (struct channel){ .cpu = *cpu, .only_tracks = only_tracks, .ring_fd = -1 });
}

void taps_init(struct taps *taps, const struct attrs *attrs, const struct plan *plan,
               const struct u32_vector *cpus)
{
    *taps = (struct taps){ .attrs = *attrs, .plan = *plan };
    add_channels(taps, cpus, false);
    if (plan->tracking_ring_bytes)
        add_channels(taps, cpus, true);
}

static void close_tap(struct tap *tap)
{
    if (tap->fd >= 0)
        close(take_fd(&tap->fd));
}

void taps_deinit(struct taps *taps)
{
    vector_for_each (channel, &taps->channels)
        ring_unmap(&channel->ring);
    vector_for_each (thread, &taps->threads) {
        for (size_t i = 0; i < taps->channels.count; i++)
            close_tap(&(*thread)->taps[i]);
        free(*thread);
    }
    vector_deinit(&taps->channels);
    vector_deinit(&taps->threads);
    map_deinit(&taps->threads_by_tid);
    map_deinit(&taps->threads_by_tap);
}

/** The first tap of a channel gives it its ring, which outlasts that tap's thread. */
static int connect_tap(const struct plan *plan, struct channel *channel, int fd)
{
    if (channel->ring_fd >= 0)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring_fd) ? errno : 0;
    size_t size = channel->only_tracks ? plan->tracking_ring_bytes : plan->sample_ring_bytes;
    int number = ring_map(&channel->ring, fd, size);
    if (!number)
        channel->ring_fd = fd;
    return number == EPERM || number == ENOMEM ? ENOBUFS : number;
}

static int open_tap(struct taps *taps, struct tapped_thread *thread, size_t index)
{
    struct channel *channel = &taps->channels.items[index];
    struct tap tap = { .samples = thread->sampled && !channel->only_tracks };
    if (!tap.samples && !channel->only_tracks && taps->plan.tracking_ring_bytes)
        return 0;
    const struct perf_event_attr *attr = tap.samples ? &taps->attrs.sampler : &taps->attrs.tracker;
    SCOPED(fd_guard) int fd = attr_open(attr, thread->id.tid, (int)channel->cpu);
    if (fd < 0)
        return fd == -ENODEV ? 0 : -fd; // the CPU has gone offline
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

int taps_add(struct taps *taps, struct thread_id id, bool sampled)
{
    size_t count = taps->channels.count;
    struct tapped_thread *thread = xmalloc(sizeof *thread + count * sizeof *thread->taps);
    *thread = (struct tapped_thread){ id, sampled };
    for (size_t i = 0; i < count; i++)
        thread->taps[i] = (struct tap){ .fd = -1 };
    // Even a thread that exits halfway is kept: its taps may hold a ring, or have heirs.
    vector_push(&taps->threads, thread);
    map_put(&taps->threads_by_tid, (uint64_t)id.tid, thread);
    int number = 0;
    for (size_t i = 0; i < count && !number; i++)
        number = open_tap(taps, thread, i);
    return number;
}

void taps_set_sampling(struct taps *taps, bool on)
{
    vector_for_each (thread, &taps->threads) {
        for (size_t i = 0; i < taps->channels.count; i++) {
            const struct tap *tap = &(*thread)->taps[i];
            if (tap->fd >= 0 && tap->samples)
                ioctl(tap->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

void taps_close_up_to(struct taps *taps, uint64_t id)
{
    struct tapped_thread *thread = map_get(&taps->threads_by_tap, id);
    for (size_t i = 0; thread && i < taps->channels.count; i++) {
        struct tap *tap = &thread->taps[i];
        if (tap->id <= id && tap->fd != taps->channels.items[i].ring_fd)
            close_tap(tap);
    }
}

bool taps_is_open(const struct taps *taps, size_t channel, uint64_t id)
{
    const struct tapped_thread *thread = map_get(&taps->threads_by_tap, id);
    return thread && thread->taps[channel].fd >= 0;
}

static const struct tap *first_alive(struct taps *taps, size_t index)
{
    struct channel *channel = &taps->channels.items[index];
    for (; channel->first_alive < taps->threads.count; channel->first_alive++) {
        const struct tap *tap = &taps->threads.items[channel->first_alive]->taps[index];
        if (tap->fd >= 0 && (tap->samples || channel->only_tracks))
            return tap;
    }
    return NULL;
}

// A ring wakes every tap that feeds it, so one is enough to poll. A tap hangs up when its thread
// and all of its heirs have exited, and from then on would make poll() return at once.
int taps_poll_fd(struct taps *taps, size_t channel)
{
    const struct tap *tap = first_alive(taps, channel);
    return tap ? tap->fd : -1;
}

void taps_hang_up(struct taps *taps, size_t channel)
{
    taps->channels.items[channel].first_alive++;
}

bool taps_have_ended(struct taps *taps)
{
    for (size_t i = 0; i < taps->channels.count; i++)
        if (!taps->channels.items[i].only_tracks && first_alive(taps, i))
            return false;
    return true;
}

struct event_counts taps_count(const struct taps *taps, size_t channel)
{
    struct event_counts sum = { 0 };
    vector_for_each (thread, &taps->threads) {
        const struct tap *tap = &(*thread)->taps[channel];
        struct event_counts counts = { 0 };
        if (tap->fd < 0 || read(tap->fd, &counts, sizeof counts) < 0)
            continue;
        sum.lost += counts.lost;
        if (tap->samples) {
            sum.value += counts.value;
            sum.running_ns += counts.running_ns;
        }
    }
    return sum;
}
