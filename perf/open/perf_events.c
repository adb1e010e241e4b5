#include "perf/open/perf_events.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/thread.h"

/** Work on some threads' events, to be done where their descriptors are. */
struct visit {
    struct perf_events *perf;
    void (*work)(struct visit *visit, struct watched_thread *thread);
    /** Each `work` has its own use for these. */
    uint64_t argument;
    uint64_t result;
    struct event_counts *counts;

    struct watched_thread *const *threads;
    size_t count;
};

static void visit_each(void *argument)
{
    struct visit *visit = argument;
    for (size_t i = 0; i < visit->count; i++)
        visit->work(visit, visit->threads[i]);
}

static uint64_t visit_threads(struct visit visit, struct watched_thread *const *threads,
                              size_t count)
{
    for (size_t done = 0; done < count; done += visit.count) {
        visit.threads = threads + done;
        struct fd_table *table = visit.threads[0]->table;
        for (visit.count = 1; done + visit.count < count; visit.count++)
            if (visit.threads[visit.count]->table != table)
                break;
        fd_table_call(table, visit_each, &visit);
    }
    return visit.result;
}

static uint64_t visit_all(struct visit visit)
{
    return visit_threads(visit, visit.perf->threads.items, visit.perf->threads.count);
}

static void add_channels(struct perf_events *perf, const struct u32_vector *cpus,
                         struct channel channel)
{
    channel.ring_fd = -1;
    vector_for_each (cpu, cpus) {
        channel.cpu = *cpu;
        vector_push(&perf->channels, channel);
    }
}

void perf_events_init(struct perf_events *perf, const struct attrs *attrs, const struct plan *plan,
                      const struct cpus *cpus)
{
    *perf = (struct perf_events){ .attrs = *attrs,
                                  .plan = *plan,
                                  .further_lock = PTHREAD_MUTEX_INITIALIZER,
                                  .room = plan->own_threads };
    for (int tracks = 0; tracks <= (plan->rings.tracking > 0); tracks++) {
        add_channels(perf, &cpus->usable, (struct channel){ .only_tracks = tracks });
        if (plan->standby_rings.samples)
            add_channels(perf, &cpus->standby,
                         (struct channel){ .only_tracks = tracks, .is_standby = true });
        if (!tracks)
            perf->cpu_count = perf->channels.count;
    }
}

static size_t further_of_slot(const struct perf_events *perf, size_t slot)
{
    return slot < perf->channels.count ? 0 : 1 + (slot - perf->channels.count) / perf->cpu_count;
}

static struct channel *channel_of_slot(const struct perf_events *perf, size_t slot)
{
    size_t channels = perf->channels.count;
    return &perf->channels.items[slot < channels ? slot : (slot - channels) % perf->cpu_count];
}

static void close_event(struct open_event *event)
{
    if (event->fd >= 0)
        close(take_fd(&event->fd));
}

static void close_all(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; i < perf_events_slot_count(visit->perf); i++)
        close_event(&thread->events[i]);
}

void perf_events_deinit(struct perf_events *perf)
{
    vector_for_each (channel, &perf->channels)
        ring_unmap(&channel->ring);
    visit_all((struct visit){ perf, .work = close_all });
    vector_for_each (thread, &perf->threads)
        free(*thread);
    vector_for_each (table, &perf->extra_tables)
        fd_table_destroy(*table);
    vector_deinit(&perf->extra_tables);
    vector_deinit(&perf->channels);
    vector_deinit(&perf->threads);
    map_deinit(&perf->threads_by_tid);
    map_deinit(&perf->threads_by_event);
    map_deinit(&perf->further_by_id);
}

static size_t ring_size(const struct plan *plan, const struct channel *channel)
{
    struct ring_sizes sizes = channel->is_standby ? plan->standby_rings : plan->rings;
    return channel->only_tracks ? sizes.tracking : sizes.samples;
}

/** The first event of a channel gives it its ring, which outlasts that event's thread. */
static int connect_event(const struct plan *plan, struct channel *channel, int fd)
{
    if (channel->ring_fd >= 0)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring_fd) ? errno : 0;
    int number = ring_map(&channel->ring, fd, ring_size(plan, channel));
    if (!number)
        channel->ring_fd = fd;
    return number == EPERM || number == ENOMEM ? ENOBUFS : number;
}

// The kernel fixes a ring's watermark for good. But with O_ASYNC, each sample sends a signal.
void event_signal_samples(int fd, pid_t tid)
{
    if (tid)
        fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid });
    fcntl(fd, F_SETFL, tid ? O_ASYNC : 0);
}

static void add_further(struct perf_events *perf, uint64_t id, size_t further)
{
    LOCK_SCOPE(&perf->further_lock);
    map_put(&perf->further_by_id, id, &perf->attrs.further[further - 1]);
}

size_t perf_events_further_of(struct perf_events *perf, uint64_t id)
{
    LOCK_SCOPE(&perf->further_lock);
    const struct perf_event_attr *attr = map_get(&perf->further_by_id, id);
    return attr ? 1 + (size_t)(attr - perf->attrs.further) : 0;
}

static int open_event(struct perf_events *perf, struct watched_thread *thread, size_t index)
{
    struct channel *channel = channel_of_slot(perf, index);
    size_t further = further_of_slot(perf, index);
    if (further && (!thread->sampled || channel->ring_fd < 0))
        return 0;
    struct open_event event = { .samples = (thread->sampled || thread->is_anchor) &&
                                           !channel->only_tracks };
    if (!event.samples && !channel->only_tracks && perf->plan.rings.tracking)
        return 0;
    // A channel that the first thread left without a ring is of a CPU that can't be had.
    if (channel->ring_fd < 0 && perf->has_rings && perf->plan.kind != PLAN_CPUS)
        return 0;
    struct perf_event_attr attr =
        event.samples ? *attr_of_event(&perf->attrs, further) : perf->attrs.tracker;
    if (thread->is_anchor)
        attr = attr_of_anchor(&perf->attrs);
    size_t ring_bytes = ring_size(&perf->plan, channel);
    // At a low rate, the last quarter leaves the reader time enough.
    if (!channel->only_tracks)
        attr.wakeup_watermark = perf->plan.dozes && ring_bytes >= MIB
                                    ? (uint32_t)(ring_bytes / 4 * 3)
                                    : attr_watermark(ring_bytes);
    SCOPED(fd_guard) int fd = attr_open(&attr, thread->id.tid, (int)channel->cpu);
    // An offline CPU takes no CPU-wide event, and may take no hardware event.
    // With CPUs of two kinds, one kind's own events don't exist on the other.
    bool is_foreign = fd == -ENOENT && attr.type >= PERF_TYPE_RAW && cpu_pmu_type(channel->cpu);
    if (fd < 0)
        return fd == -ENODEV || is_foreign || channel->is_standby ? 0 : -fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &event.id))
        return errno;
    if (further)
        add_further(perf, event.id, further);
    int number = connect_event(&perf->plan, channel, fd);
    if (number)
        return number;
    if (event.samples && channel->signalled_tid)
        event_signal_samples(fd, channel->signalled_tid);
    event.fd = take_fd(&fd);
    thread->events[index] = event;
    map_put(&perf->threads_by_event, event.id, thread);
    return 0;
}

static void open_all(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; i < perf_events_slot_count(visit->perf) && !visit->result; i++)
        visit->result = (uint64_t)open_event(visit->perf, thread, i);
}

static bool add_extra_table(struct perf_events *perf)
{
    SCOPED(vector_guard) struct u32_vector ring_fds = { 0 };
    vector_for_each (channel, &perf->channels)
        if (channel->ring_fd >= 0)
            vector_push(&ring_fds, (uint32_t)channel->ring_fd);
    struct fd_table *table;
    if (fd_table_create(&ring_fds, &table))
        return false;
    vector_push(&perf->extra_tables, table);
    perf->room = perf->plan.extra_table_threads;
    return true;
}

static int add_thread(struct perf_events *perf, struct thread_id id, bool sampled, bool is_anchor)
{
    if (!perf->room && perf->has_rings && perf->plan.extra_table_threads &&
        perf->extra_tables.count < PLAN_MAX_EXTRA_TABLES && !add_extra_table(perf))
        return ENOLCK;
    size_t count = perf_events_slot_count(perf);
    struct watched_thread *thread = xmalloc(sizeof *thread + count * sizeof *thread->events);
    *thread = (struct watched_thread){ .id = id, .sampled = sampled, .is_anchor = is_anchor };
    // The few that come beyond the plan take from what our own table has in reserve.
    if (perf->room && perf->extra_tables.count)
        thread->table = vector_last(&perf->extra_tables);
    perf->room -= perf->room > 0;
    for (size_t i = 0; i < count; i++)
        thread->events[i] = (struct open_event){ .fd = -1 };
    // Even a thread that exits halfway is kept: its events may hold a ring, or have heirs.
    vector_push(&perf->threads, thread);
    map_put(&perf->threads_by_tid, (uint64_t)id.tid, thread);
    int number = (int)visit_threads((struct visit){ perf, .work = open_all }, &thread, 1);
    perf->has_rings |= !number && (sampled || is_anchor);
    return number;
}

int perf_events_add(struct perf_events *perf, struct thread_id id, bool sampled)
{
    return add_thread(perf, id, sampled, false);
}

int perf_events_anchor(struct perf_events *perf)
{
    perf->has_anchor = true;
    return add_thread(perf, (struct thread_id){ getpid(), gettid() }, false, true);
}

static void switch_samplers(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; i < perf_events_slot_count(visit->perf); i++)
        if (thread->events[i].fd >= 0 && thread->events[i].samples)
            ioctl(thread->events[i].fd,
                  visit->argument ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_set_sampling(struct perf_events *perf, bool on)
{
    perf->attrs.sampler.disabled = !on;
    for (size_t i = 0; i < perf->attrs.further_count; i++)
        perf->attrs.further[i].disabled = !on;
    visit_all((struct visit){ perf, .work = switch_samplers, .argument = on });
}

static void signal_samples(struct visit *visit, struct watched_thread *thread)
{
    const struct perf_events *perf = visit->perf;
    for (size_t further = 0; further <= perf->attrs.further_count; further++) {
        const struct open_event *event =
            &thread->events[perf_events_slot(perf, visit->argument, further)];
        if (event->fd >= 0 && event->samples)
            event_signal_samples(event->fd, perf->channels.items[visit->argument].signalled_tid);
    }
}

void perf_events_signal_samples(struct perf_events *perf, size_t channel, pid_t tid)
{
    if (perf->channels.items[channel].signalled_tid == tid)
        return;
    perf->channels.items[channel].signalled_tid = tid;
    visit_all((struct visit){ perf, .work = signal_samples, .argument = channel });
}

size_t perf_events_spare_descriptors(const struct perf_events *perf)
{
    return perf->extra_tables.count ? 0 : perf->room * perf->plan.events_per_thread;
}

static void close_earlier(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; i < perf_events_slot_count(visit->perf); i++) {
        struct open_event *event = &thread->events[i];
        if (event->id <= visit->argument && event->fd != channel_of_slot(visit->perf, i)->ring_fd)
            close_event(event);
    }
}

void perf_events_close_up_to(struct perf_events *perf, uint64_t id)
{
    struct watched_thread *thread = map_get(&perf->threads_by_event, id);
    if (thread)
        visit_threads((struct visit){ perf, .work = close_earlier, .argument = id }, &thread, 1);
}

bool perf_events_is_open(const struct perf_events *perf, size_t slot, uint64_t id)
{
    const struct watched_thread *thread = map_get(&perf->threads_by_event, id);
    return thread && thread->events[slot].fd >= 0;
}

static struct watched_thread *first_alive(struct perf_events *perf, size_t index)
{
    struct channel *channel = &perf->channels.items[index];
    for (; channel->first_alive < perf->threads.count; channel->first_alive++) {
        struct watched_thread *thread = perf->threads.items[channel->first_alive];
        if (thread->events[index].fd >= 0 &&
            (thread->events[index].samples || channel->only_tracks))
            return thread;
    }
    return NULL;
}

// A ring wakes every event that feeds it, so one is enough to poll. An event hangs up when its
// thread and all of its heirs have exited, and from then on would make poll() return at once.
int perf_events_poll_fd(struct perf_events *perf, size_t channel)
{
    const struct watched_thread *thread = first_alive(perf, channel);
    if (!thread)
        return POLL_ENDED;
    return thread->table ? POLL_ELSEWHERE : thread->events[channel].fd;
}

/** Passes the events in this thread's table that have hung up. Its result: some are left. */
static void pass_ended(struct visit *visit, struct watched_thread *first)
{
    struct perf_events *perf = visit->perf;
    size_t channel = visit->argument;
    const struct watched_thread *thread = first;
    for (; thread && thread->table == first->table; thread = first_alive(perf, channel)) {
        visit->result = poll(&(struct pollfd){ .fd = thread->events[channel].fd }, 1, 0) < 1;
        if (visit->result)
            return;
        perf->channels.items[channel].first_alive++;
    }
}

static bool is_fed(struct perf_events *perf, size_t channel)
{
    struct visit visit = { perf, .work = pass_ended, .argument = channel };
    for (struct watched_thread *thread; (thread = first_alive(perf, channel));)
        if (visit_threads(visit, &thread, 1))
            return true;
    return false;
}

void perf_events_hang_up(struct perf_events *perf, size_t channel)
{
    // Threads tend to end together, and a round of the drain for each would take long.
    is_fed(perf, channel);
}

bool perf_events_have_ended(struct perf_events *perf)
{
    for (size_t i = 0; i < perf->cpu_count; i++)
        if (is_fed(perf, i))
            return false;
    return true;
}

static struct event_counts read_event(const struct open_event *event)
{
    struct event_counts counts = { 0 };
    if (event->fd < 0 || read(event->fd, &counts, sizeof counts) < 0)
        return (struct event_counts){ 0 };
    return counts;
}

/** Its argument: take the events that track, in place of those that sample. */
static void add_running_ns(struct visit *visit, struct watched_thread *thread)
{
    const struct perf_events *perf = visit->perf;
    size_t first = visit->argument ? perf->cpu_count : 0;
    for (size_t i = first; thread->sampled && i < first + perf->cpu_count; i++)
        visit->result +=
            read_event(&thread->events[i]).running_ns + perf->channels.items[i].retired.running_ns;
}

/** A hardware event does not run while another has its counter. One that tracks always does. */
static bool counts_by_trackers(const struct perf_events *perf)
{
    return event_type_is_hardware(perf->attrs.sampler.type) && perf->plan.rings.tracking;
}

uint64_t perf_events_running_ns(struct perf_events *perf, size_t first, size_t end)
{
    return visit_threads(
        (struct visit){ perf, .work = add_running_ns, .argument = counts_by_trackers(perf) },
        perf->threads.items + first, end - first);
}

static void add_counts(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; thread->sampled && i < visit->perf->cpu_count; i++) {
        struct event_counts counts =
            read_event(&thread->events[perf_events_slot(visit->perf, i, visit->argument)]);
        visit->counts->value += counts.value;
        visit->counts->running_ns += counts.running_ns;
        visit->counts->lost += counts.lost;
    }
}

struct event_counts perf_events_counts(struct perf_events *perf, size_t further)
{
    struct event_counts counts = { .lost = perf->retired_losses[further] };
    visit_all((struct visit){ perf, .work = add_counts, .argument = further, .counts = &counts });
    return counts;
}

static void add_lost(struct visit *visit, struct watched_thread *thread)
{
    const struct perf_events *perf = visit->perf;
    size_t last = visit->argument < perf->cpu_count ? perf->attrs.further_count : 0;
    for (size_t further = 0; further <= last; further++)
        visit->result +=
            read_event(&thread->events[perf_events_slot(perf, visit->argument, further)]).lost;
}

uint64_t perf_events_lost(struct perf_events *perf, size_t channel)
{
    return visit_all((struct visit){ perf, .work = add_lost, .argument = channel }) +
           perf->channels.items[channel].retired.lost;
}

/** Its result: some event of the thread has not hung up. */
static void find_living_event(struct visit *visit, struct watched_thread *thread)
{
    for (size_t i = 0; i < perf_events_slot_count(visit->perf) && !visit->result; i++)
        visit->result = thread->events[i].fd >= 0 &&
                        poll(&(struct pollfd){ .fd = thread->events[i].fd }, 1, 0) < 1;
}

void perf_events_list_ended(struct perf_events *perf, struct watched_threads *ret)
{
    vector_for_each (thread, &perf->threads)
        if (!visit_threads((struct visit){ perf, .work = find_living_event }, thread, 1))
            vector_push(ret, *thread);
}

static void retire_event(struct perf_events *perf, struct open_event *event, size_t slot)
{
    uint64_t lost = read_event(event).lost;
    channel_of_slot(perf, slot)->retired.lost += lost;
    perf->retired_losses[further_of_slot(perf, slot)] += lost;
    close_event(event);
    map_remove(&perf->threads_by_event, event->id);
    LOCK_SCOPE(&perf->further_lock);
    map_remove(&perf->further_by_id, event->id);
}

static void retire_thread(struct visit *visit, struct watched_thread *thread)
{
    struct perf_events *perf = visit->perf;
    visit->argument = counts_by_trackers(perf);
    add_running_ns(visit, thread);
    for (size_t i = 0; i < perf_events_slot_count(perf); i++)
        retire_event(perf, &thread->events[i], i);
}

uint64_t perf_events_remove(struct perf_events *perf, struct watched_thread *thread)
{
    uint64_t running_ns = visit_threads((struct visit){ perf, .work = retire_thread }, &thread, 1);
    if (map_get(&perf->threads_by_tid, (uint64_t)thread->id.tid) == thread)
        map_remove(&perf->threads_by_tid, (uint64_t)thread->id.tid);
    size_t index = 0;
    while (perf->threads.items[index] != thread)
        index++;
    vector_erase(&perf->threads, index, 1);
    perf->room +=
        thread->table == (perf->extra_tables.count ? vector_last(&perf->extra_tables) : NULL);
    free(thread);
    return running_ns;
}

static void retire_ring(struct channel *channel, const struct open_event *owner)
{
    channel->retired.running_ns += read_event(owner).running_ns;
    ring_unmap(&channel->ring);
    channel->ring_fd = -1;
    channel->first_alive = 0;
}

uint64_t perf_events_cpu_running_ns(const struct perf_events *perf, size_t cpu_index)
{
    // The last event of a CPU tracks, so it runs even while sampling is paused.
    size_t last = perf->channels.count - perf->cpu_count + cpu_index;
    return read_event(&perf->threads.items[0]->events[last]).running_ns;
}

bool perf_events_reopen_cpu(struct perf_events *perf, size_t cpu_index)
{
    struct watched_thread *all = perf->threads.items[0];
    bool has_reopened = false;
    for (size_t i = cpu_index; i < perf_events_slot_count(perf); i += perf->cpu_count) {
        if (!further_of_slot(perf, i))
            retire_ring(&perf->channels.items[i], &all->events[i]);
        retire_event(perf, &all->events[i], i);
        has_reopened |= !open_event(perf, all, i) && all->events[i].fd >= 0;
    }
    return has_reopened;
}
