#include "perf/read/breakpoints.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/alloc.h"

/** Enough for the innermost few frames. */
#define STACK_BYTES (2 * KIB)
#define MOST_EVENTS 1024
#define LEAST_CREDIT 8
#define MOST_CREDIT 64
/** On average, but so much time without hits can be made up for. */
#define TIME_A_HIT (200 * NS_PER_US)
#define LONGEST_SAVING (100 * NS_PER_MS)

struct breakpoint {
    int fd;
    pid_t tid;
    /** The hits that it surely has left, and the credit that may have come too late for some. */
    int left;
    int fresh;
};

/** Those of one thread, or with 0 all. */
static void close_events(struct breakpoints *breakpoints, pid_t tid)
{
    SCOPED(vector_guard) struct u64_vector ids = { 0 };
    map_for_each (entry, &breakpoints->by_id)
        if (!tid || ((struct breakpoint *)entry->value)->tid == tid)
            vector_push(&ids, entry->key);
    vector_for_each (id, &ids) {
        SCOPED(free_guard) struct breakpoint *breakpoint = map_remove(&breakpoints->by_id, *id);
        close(breakpoint->fd);
    }
    if (!breakpoints->by_id.count)
        map_deinit(&breakpoints->by_id);
}

/** Returns 0 or an errno. */
static int open_event(struct breakpoints *breakpoints, pid_t tid, uint64_t avma,
                      const struct channel *channel)
{
    struct perf_event_attr attr = attr_of_breakpoint(&breakpoints->perf->attrs, avma, STACK_BYTES);
    SCOPED(fd_guard) int fd = attr_open(&attr, tid, (int)channel->cpu);
    uint64_t id;
    if (fd < 0)
        return -fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring_fd) ||
        ioctl(fd, PERF_EVENT_IOC_REFRESH, breakpoints->credit))
        return errno;
    struct breakpoint breakpoint = { take_fd(&fd), tid, .left = breakpoints->credit };
    map_put(&breakpoints->by_id, id, xmemdup(&breakpoint, sizeof breakpoint));
    return 0;
}

/** Returns false if the thread may run without them. */
static bool cover_thread(struct breakpoints *breakpoints, pid_t tid)
{
    map_for_each (entry, &breakpoints->by_id)
        if (((struct breakpoint *)entry->value)->tid == tid)
            return true;
    const struct perf_events *perf = breakpoints->perf;
    int number = 0;
    for (size_t i = 0; i < breakpoints->wish.count; i++)
        for (size_t cpu = 0; !number && cpu < perf->cpu_count; cpu++)
            if (perf->channels.items[cpu].ring_fd >= 0)
                number = open_event(breakpoints, tid, breakpoints->wish.avmas[i],
                                    &perf->channels.items[cpu]);
    return !number || !procfs_state_is_alive(procfs_state((struct thread_id){ tid, tid }));
}

static void cover_process(struct breakpoints *breakpoints)
{
    const struct perf_events *perf = breakpoints->perf;
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    procfs_list_threads((pid_t)breakpoints->wish.pid, &threads);
    // A burst of all threads should leave most of a ring to the samples.
    size_t fitting = perf->plan.rings.samples / 3 / STACK_BYTES / MAX(threads.count, 1);
    breakpoints->credit = (int)MIN(MAX(fitting, LEAST_CREDIT), MOST_CREDIT);
    bool is_covered = threads.count * perf->cpu_count * breakpoints->wish.count <=
                      MIN(perf_events_spare_descriptors(perf) / 2, MOST_EVENTS);
    vector_for_each (thread, &threads)
        is_covered = is_covered && cover_thread(breakpoints, thread->tid);
    if (!is_covered)
        close_events(breakpoints, 0);
    breakpoints->is_refused = !is_covered;
    breakpoints->has_newcomers = false;
}

bool breakpoints_set(struct breakpoints *breakpoints, const struct breakpoint_wish *wish)
{
    if (!memcmp(&breakpoints->wish, wish, sizeof *wish))
        return wish->count && !breakpoints->is_refused;
    close_events(breakpoints, 0);
    breakpoints->wish = *wish;
    breakpoints->is_refused = !wish->count || !samples_by_clock(&breakpoints->perf->attrs);
    if (!breakpoints->is_refused)
        cover_process(breakpoints);
    breakpoints->whole_since = clock_now();
    return !breakpoints->is_refused;
}

static bool follow_hit(struct breakpoints *breakpoints, struct decoded *hit)
{
    struct breakpoint *breakpoint = map_get(&breakpoints->by_id, hit->origin);
    if (!breakpoint)
        return false;
    uint64_t time = hit->event.time;
    hit->event.sample.weight = time - MIN(breakpoints->whole_since, time);
    breakpoints->rests_until = MAX(breakpoints->rests_until, time - LONGEST_SAVING) + TIME_A_HIT;
    if (--breakpoint->left <= 0)
        breakpoints->whole_since = UINT64_MAX;
    return true;
}

bool breakpoints_follow(struct breakpoints *breakpoints, struct decoded *decoded)
{
    const struct event *event = &decoded->event;
    if (event->type == EVENT_BREAKPOINT)
        return follow_hit(breakpoints, decoded);
    bool is_ours = event->pid == breakpoints->wish.pid;
    if (!breakpoints->by_id.count)
        return true;
    if (is_ours && event->type == EVENT_EXIT)
        close_events(breakpoints, (pid_t)event->tid);
    // A hit that was lost has used up credit, and nothing tells whose.
    if (event->type == EVENT_LOST)
        close_events(breakpoints, 0);
    if (event->type == EVENT_LOST || (is_ours && event->type == EVENT_FORK)) {
        breakpoints->has_newcomers = true;
        breakpoints->whole_since = UINT64_MAX;
    }
    return true;
}

void breakpoints_steer(struct breakpoints *breakpoints, uint64_t time)
{
    if (!breakpoints->wish.count || breakpoints->is_refused ||
        time < MAX(breakpoints->credited_at, breakpoints->rests_until))
        return;
    if (breakpoints->has_newcomers)
        cover_process(breakpoints);
    bool has_gap = breakpoints->whole_since == UINT64_MAX;
    map_for_each (entry, &breakpoints->by_id) {
        struct breakpoint *breakpoint = entry->value;
        breakpoint->left += breakpoint->fresh;
        int spent = breakpoints->credit - breakpoint->left;
        breakpoint->fresh = spent > (has_gap ? 0 : breakpoints->credit / 4) ? spent : 0;
        if (breakpoint->fresh)
            ioctl(breakpoint->fd, PERF_EVENT_IOC_REFRESH, breakpoint->fresh);
    }
    breakpoints->credited_at = clock_now();
    if (has_gap)
        breakpoints->whole_since = breakpoints->credited_at;
}
