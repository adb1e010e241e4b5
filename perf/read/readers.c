#include "perf/read/readers.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/pace.h"

/** Many programs are deep from the start, if at all. But each event takes time to switch. */
#define MAX_EVENTS_EAGER_AT_FIRST 1024
/** Without an event to wait on: while that is in another table, or being replaced; and else. */
#define BLIND_WAIT_NS (2 * NS_PER_MS)
#define LONGEST_WAIT_NS NS_PER_SECOND
/** Beside its read, a reader has to wake up, and to prove that read. */
#define PROOF_NS (30 * NS_PER_US)
/** As a reader's `fd`, beside those of perf_events_poll_fd(). */
#define POLL_HUNG_UP (-3)

struct reader {
    struct readers *readers;
    struct inbox *inbox;
    pthread_t thread;
    bool is_running;
    /** 0 until it runs. */
    _Atomic pid_t tid;
    _Atomic int fd;
};

struct readers {
    struct perf_events *perf;
    int drain_fd;
    /** Readable while no reader should wait for its ring. */
    int summons_fd;
    _Atomic bool are_eager;
    _Atomic bool must_end;
    bool have_started;
    bool are_short;
    uint64_t eager_until;
    size_t count;
    struct reader each[];
};

struct readers *readers_create(struct perf_events *perf, struct inbox *inboxes, int drain_fd)
{
    struct readers *readers = xcalloc(1, sizeof *readers + perf->cpu_count * sizeof *readers->each);
    *readers = (struct readers){ perf, drain_fd, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 .count = perf->cpu_count };
    for (size_t i = 0; i < readers->count; i++)
        readers->each[i] = (struct reader){ readers, &inboxes[i], .fd = POLL_HUNG_UP };
    return readers;
}

static void await_sample(struct instant *instant)
{
    sigset_t signals;
    siginfo_t info;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    instant_before_sleep(instant);
    if (sigwaitinfo(&signals, &info) == SIGIO && info.si_code == SI_KERNEL)
        instant_after_sample(instant);
}

/** Returns whether the event that it waited on has ended. */
static bool await_batch(struct reader *reader)
{
    int fd = reader->fd;
    struct pollfd polls[] = { { fd, .events = POLLIN },
                              { reader->readers->summons_fd, .events = POLLIN } };
    struct timespec timeout =
        timespec_from_ns(fd >= 0 || fd == POLL_ENDED ? LONGEST_WAIT_NS : BLIND_WAIT_NS);
    ppoll(polls, ARRAY_SIZE(polls), &timeout, NULL);
    return polls[0].revents & (POLLHUP | POLLERR | POLLNVAL) &&
           atomic_compare_exchange_strong(&reader->fd, &fd, POLL_HUNG_UP);
}

/** A reader's slice of CPU time, and how long its reads have lately taken. */
struct slice {
    uint64_t ns;
    uint64_t usual_work_ns;
};

/** The shorter it is, the likelier a wake-up preempts. But a read that overruns it is spoilt. */
static void fit_slice(struct slice *slice, uint64_t work_ns)
{
    // One long read may have been held up. Two in a row are enough.
    slice->usual_work_ns = (3 * slice->usual_work_ns + MIN(work_ns, 2 * slice->ns)) / 4;
    uint64_t needed_ns = slice->usual_work_ns * 5 / 4 + PROOF_NS;
    uint64_t ns = needed_ns < SHORTEST_SLICE_NS ? SHORTEST_SLICE_NS
                  : needed_ns < SHORT_SLICE_NS  ? SHORT_SLICE_NS
                                                : AMPLE_SLICE_NS;
    if (ns != slice->ns)
        pace_ask_for_slices(slice->ns = ns);
}

static void *run(void *argument)
{
    struct reader *reader = argument;
    struct readers *readers = reader->readers;
    struct inbox *inbox = reader->inbox;
    SCOPED(instant_deinit) struct instant instant;
    instant_init(&instant, inbox->channel->cpu);
    struct slice slice = { .ns = SHORTEST_SLICE_NS };
    pace_ask_for_slices(slice.ns);
    pace_ask_for_priority();
    reader->tid = gettid();
    eventfd_write(readers->drain_fd, 1);
    for (bool is_bound = false; !readers->must_end;) {
        bool is_eager = readers->are_eager, has_hung_up = false;
        uint64_t eager_until = inbox->eager_until;
        // A CPU that has been offline has sent us elsewhere.
        if (is_eager && (!is_bound || sched_getcpu() != (int)instant.cpu))
            pace_move_to_cpu(instant.cpu);
        else if (!is_eager && is_bound)
            pace_move_back();
        is_bound = is_eager;
        if (is_eager)
            await_sample(&instant);
        else
            has_hung_up = await_batch(reader);
        if (inbox_fill(inbox, is_eager ? &instant : NULL) || has_hung_up ||
            (!is_eager && inbox->eager_until != eager_until))
            eventfd_write(readers->drain_fd, 1);
        if (is_eager && instant.read_ns)
            fit_slice(&slice, instant.read_ns);
    }
    return NULL;
}

static void interrupt_eager_waits(struct readers *readers)
{
    for (size_t i = 0; i < readers->count; i++)
        if (readers->each[i].is_running)
            pthread_kill(readers->each[i].thread, SIGIO);
}

static void set_eager(struct readers *readers, bool on)
{
    if (readers->are_eager == on)
        return;
    if (!on)
        eventfd_read(readers->summons_fd, &(eventfd_t){ 0 });
    readers->are_eager = on;
    if (on)
        eventfd_write(readers->summons_fd, 1);
    else
        interrupt_eager_waits(readers);
}

static void start(struct readers *readers)
{
    readers->have_started = true;
    for (size_t i = 0; i < readers->count; i++) {
        struct reader *reader = &readers->each[i];
        if (readers->summons_fd >= 0) {
            SCOPED(error_guard)
            struct error *error = thread_start("sps-read", run, reader, &reader->thread);
            reader->is_running = !error;
        }
        readers->are_short |= !reader->is_running;
    }
}

void readers_steer(struct readers *readers, uint64_t now)
{
    struct perf_events *perf = readers->perf;
    if (!readers->have_started && perf->threads_by_event.count <= MAX_EVENTS_EAGER_AT_FIRST)
        readers->eager_until = now + EAGER_ON_TRIAL_NS;
    for (size_t i = 0; i < readers->count; i++)
        readers->eager_until = MAX(readers->eager_until, readers->each[i].inbox->eager_until);
    set_eager(readers, now < readers->eager_until);
    if (!readers->have_started)
        start(readers);
    for (size_t i = 0; i < readers->count; i++) {
        struct reader *reader = &readers->each[i];
        perf_events_signal_samples(perf, i, readers->are_eager ? reader->tid : 0);
        if (reader->fd == POLL_HUNG_UP)
            perf_events_hang_up(perf, i);
        reader->fd = perf_events_poll_fd(perf, i);
    }
}

bool readers_are_eager(const struct readers *readers)
{
    return readers->are_eager;
}

bool readers_are_short(const struct readers *readers)
{
    return readers->are_short;
}

void readers_destroy(struct readers *readers)
{
    if (!readers)
        return;
    readers->must_end = true;
    eventfd_write(readers->summons_fd, 1);
    interrupt_eager_waits(readers);
    for (size_t i = 0; i < readers->count; i++)
        if (readers->each[i].is_running)
            pthread_join(readers->each[i].thread, NULL);
    fd_guard(&readers->summons_fd);
    free(readers);
}
