#include "perf/read/readers.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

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
/** On a slow machine, what a reader has saved up lasts for about twice as many samples. */
#define SAMPLES_A_SHIFT 8
#define SAMPLES_A_REMINDER 4
/** A change of shift takes a system call for each event, so many events make it rarer. */
#define EVENTS_A_FURTHER_SAMPLE 8

struct reader {
    struct readers *readers;
    struct station *station;
    pthread_t thread;
    bool is_running;
    /** 0 until it runs. */
    _Atomic pid_t tid;
    /** Set by the drain as its shift ends, and cleared when it is fit for the next. */
    _Atomic bool must_save_up;
};

/** One CPU's. The second reader starts only once the first has come too late. */
struct station {
    struct inbox *inbox;
    _Atomic int fd;
    struct reader pair[2];
    struct reader *_Atomic on_duty;
    _Atomic int64_t samples_left_in_shift;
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
    /** With a raised priority, the one that saves up would keep the other from preempting. */
    bool work_shifts;
    uint64_t eager_until;
    size_t count;
    struct station stations[];
};

struct readers *readers_create(struct perf_events *perf, struct inbox *inboxes, int drain_fd)
{
    struct readers *readers =
        xcalloc(1, sizeof *readers + perf->cpu_count * sizeof *readers->stations);
    *readers = (struct readers){ perf, drain_fd, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 .count = perf->cpu_count };
    for (size_t i = 0; i < readers->count; i++) {
        struct station *station = &readers->stations[i];
        *station = (struct station){ &inboxes[i], POLL_HUNG_UP, .on_duty = &station->pair[0] };
        station->pair[0] = (struct reader){ readers, station, .must_save_up = false };
        station->pair[1] = (struct reader){ readers, station, .must_save_up = true };
    }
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
    int fd = reader->station->fd;
    struct pollfd polls[] = { { fd, .events = POLLIN },
                              { reader->readers->summons_fd, .events = POLLIN } };
    struct timespec timeout =
        timespec_from_ns(fd >= 0 || fd == POLL_ENDED ? LONGEST_WAIT_NS : BLIND_WAIT_NS);
    bool stays = fd >= 0 && reader->readers->perf->has_anchor;
    ppoll(polls, ARRAY_SIZE(polls), stays ? NULL : &timeout, NULL);
    return polls[0].revents & (POLLHUP | POLLERR | POLLNVAL) &&
           atomic_compare_exchange_strong(&reader->station->fd, &fd, POLL_HUNG_UP);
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

/** Returns whether the drain should come and change the shift. */
static bool count_down_shift(struct station *station)
{
    int64_t left = --station->samples_left_in_shift;
    return left <= 0 && left % SAMPLES_A_REMINDER == 0 && clock_now() < station->inbox->late_until;
}

/** Returns whether the drain should come. */
static bool serve_eagerly(struct reader *reader, struct instant *instant, struct slice *slice)
{
    struct station *station = reader->station;
    if (reader->must_save_up) {
        pace_save_up();
        reader->must_save_up = false;
    }
    await_sample(instant);
    if (reader != station->on_duty && !instant->woke_at)
        return false;
    bool calls_drain = inbox_fill(station->inbox, instant);
    if (instant->read_ns)
        fit_slice(slice, instant->read_ns);
    return (reader->readers->work_shifts && count_down_shift(station)) || calls_drain;
}

static bool serve_calmly(struct reader *reader)
{
    struct inbox *inbox = reader->station->inbox;
    uint64_t eager_until = inbox->eager_until;
    bool has_hung_up = await_batch(reader);
    return inbox_fill(inbox, NULL) || has_hung_up || inbox->eager_until != eager_until;
}

static void *run(void *argument)
{
    struct reader *reader = argument;
    struct readers *readers = reader->readers;
    SCOPED(instant_deinit) struct instant instant;
    instant_init(&instant, reader->station->inbox->channel->cpu);
    struct slice slice = { .ns = SHORTEST_SLICE_NS };
    pace_ask_for_slices(slice.ns);
    pace_ask_for_priority();
    reader->tid = gettid();
    eventfd_write(readers->drain_fd, 1);
    for (bool is_bound = false; !readers->must_end;) {
        bool is_eager = readers->are_eager || reader != reader->station->on_duty;
        // On a reader's own CPU, no burst goes on while other programs hold that reader up.
        bool binds = is_eager || readers->perf->plan.has_bursts;
        // A CPU that has been offline has sent us elsewhere.
        if (binds && (!is_bound || sched_getcpu() != (int)instant.cpu))
            pace_move_to_cpu(instant.cpu);
        else if (!binds && is_bound)
            pace_move_back();
        is_bound = binds;
        if (is_eager ? serve_eagerly(reader, &instant, &slice) : serve_calmly(reader))
            eventfd_write(readers->drain_fd, 1);
    }
    return NULL;
}

static void interrupt_eager_wait(const struct reader *reader)
{
    if (reader->is_running)
        pthread_kill(reader->thread, SIGIO);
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
    for (size_t i = 0; i < readers->count && !on; i++)
        interrupt_eager_wait(readers->stations[i].on_duty);
}

static bool start(struct reader *reader)
{
    SCOPED(error_guard)
    struct error *error = thread_start("sps-read", run, reader, &reader->thread);
    return reader->is_running = !error;
}

/** Returns the reader whose shift has ended, if any. */
static struct reader *change_shift(struct readers *readers, struct station *station, uint64_t now)
{
    struct reader *last = station->on_duty, *next = &station->pair[last == station->pair];
    if (!readers->work_shifts || !readers->are_eager || now >= station->inbox->late_until ||
        station->samples_left_in_shift > 0)
        return NULL;
    if (inbox_is_crowded(station->inbox, now)) // to wait behind so many would take seconds
        return NULL;
    if ((!next->is_running && !start(next)) || next->must_save_up)
        return NULL;
    station->on_duty = next;
    size_t events = readers->perf->threads_by_event.count / readers->count;
    station->samples_left_in_shift = SAMPLES_A_SHIFT + (int64_t)events / EVENTS_A_FURTHER_SAMPLE;
    return last;
}

void readers_steer(struct readers *readers, uint64_t now)
{
    struct perf_events *perf = readers->perf;
    if (!readers->have_started) // the drain has asked for the same priority as they will
        readers->work_shifts = getpriority(PRIO_PROCESS, 0) >= 0;
    if (!readers->have_started && perf->threads_by_event.count <= MAX_EVENTS_EAGER_AT_FIRST)
        readers->eager_until = now + EAGER_ON_TRIAL_NS;
    for (size_t i = 0; i < readers->count; i++)
        readers->eager_until = MAX(readers->eager_until, readers->stations[i].inbox->eager_until);
    set_eager(readers, now < readers->eager_until);
    for (size_t i = 0; i < readers->count; i++) {
        struct station *station = &readers->stations[i];
        if (!readers->have_started)
            readers->are_short |= readers->summons_fd < 0 || !start(station->on_duty);
        struct reader *relieved = change_shift(readers, station, now);
        perf_events_signal_samples(perf, i, readers->are_eager ? station->on_duty->tid : 0);
        if (relieved) {
            relieved->must_save_up = true;
            interrupt_eager_wait(relieved);
        }
        if (station->fd == POLL_HUNG_UP)
            perf_events_hang_up(perf, i);
        station->fd = perf_events_poll_fd(perf, i);
    }
    readers->have_started = true;
}

void readers_brake(struct readers *readers, uint64_t now)
{
    readers->eager_until = MAX(readers->eager_until, now + EAGER_ON_TRIAL_NS);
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
    for (size_t i = 0; i < 2 * readers->count; i++)
        interrupt_eager_wait(&readers->stations[i / 2].pair[i % 2]);
    for (size_t i = 0; i < 2 * readers->count; i++) {
        struct reader *reader = &readers->stations[i / 2].pair[i % 2];
        if (reader->is_running)
            pthread_join(reader->thread, NULL);
    }
    fd_guard(&readers->summons_fd);
    free(readers);
}
