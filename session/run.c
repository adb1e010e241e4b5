#include "session/run.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "perf/open/event_kind.h"
#include "perf/open/plan.h"
#include "record/threads/command_line.h"
#include "source/heap/heap.h"
#include "source/sources.h"
#include "source/system/procfs.h"

/** An exit can hang, as on a file server that is gone. */
#define LONGEST_TEARDOWN (2 * NS_PER_SECOND)
#define TEARDOWN_POLL (200 * NS_PER_US)

static void note_command(struct profile *profile, const struct session_options *options)
{
    if (options->command) {
        note_launch(profile, options->command);
    } else if (options->service) {
        profile_add_argument(profile, options->service->title, false);
    } else if (!options->whole_machine) {
        SCOPED(command_line_deinit) struct command_line line = { 0 };
        command_line_read(&line, options->ids[0], SIZE_MAX);
        note_command_line(profile, &line);
    }
}

static struct error *open_sampler(struct run *run, const struct session_options *options)
{
    struct live_options live = {
        .target = options->ids_are_threads ? LIVE_THREADS : LIVE_PROCESSES,
        .ids = options->ids,
        .id_count = options->id_count,
        .with_descendants = options->with_descendants,
        .event = options->event,
        .method = options->method,
        .plan = options->plan,
        .hz = options->hz,
        .period = options->period,
        .stack_bytes = options->stack_bytes
                           ?: options->stacks == STACKS_LEAF ? STACK_BYTES_MIN
                                                             : 0,
        .paused = options->delay_ns > 0,
        .is_unattended = options->is_unattended,
        .switches = options->wall,
    };
    if (options->whole_machine) {
        live.target = LIVE_MACHINE;
    } else if (options->service) {
        live.target = LIVE_SERVICE;
    } else if (options->command) {
        live.target = LIVE_LAUNCHED;
        live.ids = &run->child.pid;
        live.id_count = 1;
    }
    struct event_list events;
    struct error *error = event_list_parse(options->event, &events);
    if (error)
        return error;
    if (options->wall && !event_kind_is_clock(events.items[0]))
        return error_advise(
            error_create("wall time can't be added to a count of %s", events.items[0]->unit),
            "Leave out --wall or -e, or add cpu-clock to the events.");
    return live_open(&live, &run->sampler);
}

static struct error *open_sources(struct run *run, const struct session_options *options)
{
    launch_raise_own_limits();
    run->source = options->sources;
    if (run->source && !options->hz)
        return NULL;
    struct error *error = open_sampler(run, options);
    if (!error) {
        run->sampler->next = run->heap ?: options->sources;
        run->source = run->sampler;
        if (run->heap)
            heap_source_follow(run->heap, run->sampler);
    }
    return error;
}

/** Call it before the fork, since it changes the environment. */
static struct error *open_heap(struct run *run, const struct session_options *options)
{
    struct error *error = heap_source_open(options->heap_interval, &run->heap);
    if (error)
        return error;
    run->heap->ops->set_sampling(run->heap, !options->delay_ns);
    run->resident.heap = run->heap;
    return NULL;
}

static struct error *open_poller(struct run *run)
{
    run->poller = epoll_create1(EPOLL_CLOEXEC);
    run->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    struct epoll_event readable = { .events = EPOLLIN };
    bool has_failed = run->poller < 0 || run->timer < 0 ||
                      epoll_ctl(run->poller, EPOLL_CTL_ADD, run->timer, &readable);
    for_each_source (source, run->source)
        if (!has_failed && source->fd >= 0)
            has_failed = epoll_ctl(run->poller, EPOLL_CTL_ADD, source->fd, &readable);
    if (has_failed)
        return error_advise(error_os(errno, "cannot wait for samples"),
                            "Check the limit on descriptors: ulimit -n");
    return NULL;
}

static struct error *open_recorder(struct run *run, const struct session_options *options)
{
    struct recorder_options recording = {
        .epoch = run->epoch,
        .no_inline = options->no_inline,
        .call_limits = options->call_limits,
        .wall = options->wall,
    };
    struct error *error = recorder_create(run->source, run->profile, &recording, &run->recorder);
    if (error)
        return error;
    if (options->command)
        recorder_take_markers_of(run->recorder, run->child.pid, false);
    for (size_t i = 0; i < options->id_count; i++)
        recorder_take_markers_of(run->recorder, options->ids[i], true);
    if (!options->service)
        return NULL;
    struct finder_options finding = {
        options->service, options->with_descendants,
        run->source,      run->profile,
        run->epoch,       .is_thrifty = options->is_unattended && options->hz <= LIVE_LOW_HZ,
    };
    return finder_create(finding, &run->finder);
}

/** Returns `error`. The sampler goes first: under ptrace, it may hold the child. */
static struct error *give_up_on(struct run *run, struct error *error)
{
    if (!error)
        return NULL;
    source_destroy(TAKE(run->sampler));
    if (run->child.pid)
        launch_cancel(&run->child);
    run_close(run);
    return error;
}

struct error *run_open(struct run *run, const struct session_options *options,
                       struct profile *profile, uint64_t epoch)
{
    uint64_t start = clock_now() - epoch;
    *run = RUN_CLOSED;
    run->profile = profile;
    run->options = options;
    run->epoch = epoch;
    run->earlier_facts = profile->facts;
    run->earlier_reaped_ns = reaped_cpu_ns();
    run->was_delayed = options->delay_ns > 0;

    struct error *error = options->heap ? open_heap(run, options) : NULL;
    if (!error && options->command)
        error = launch_hold(options->command, options->streams, &run->child);
    if (!error && options->relay)
        error = relay_start(options->relay, run->child.pid, options->command);
    error = error ?: open_sources(run, options) ?: open_poller(run) ?: open_recorder(run, options);
    if (!error)
        usage_meter_init(&run->usage, options, run->child.pid);
    if (!error && !profile->runs.count) // the first run may have made files that the words name
        note_command(profile, options);
    if (!error && options->further_runs)
        vector_push(&profile->runs, { .start = profile->runs.count ? start : 0 });
    return give_up_on(run, error);
}

struct error *run_release(struct run *run, char *const *command, int *status_ret)
{
    struct error *error = command ? launch_release(&run->child, *command, status_ret) : NULL;
    if (error && run->profile->runs.count)
        run->profile->runs.count--;
    return give_up_on(run, error);
}

void run_close(struct run *run)
{
    usage_meter_deinit(&run->usage);
    finder_destroy(run->finder);
    recorder_destroy(run->recorder);
    source_destroy(run->heap);
    source_destroy(run->sampler);
    fd_guard(&run->timer);
    fd_guard(&run->poller);
    *run = RUN_CLOSED;
}

/** The recorder has just set the profile's CPU time to that of its own source. */
static void add_earlier_cpu_time(const struct run *run)
{
    run->profile->facts.cpu_ns += run->earlier_facts.cpu_ns;
}

static void update_row(const struct run *run)
{
    const struct profile_facts *facts = &run->profile->facts;
    if (!run->profile->runs.count)
        return;
    struct profile_run *row = &vector_last(&run->profile->runs);
    row->wall_ns = facts->wall_ns - MIN(facts->wall_ns, row->start);
    row->cpu_ns = facts->cpu_ns - run->earlier_facts.cpu_ns;
}

struct error *run_step(struct run *run)
{
    struct error *error = recorder_step(run->recorder);
    add_earlier_cpu_time(run);
    update_row(run);
    run->resident.is_thrifty = run->source->urgency == URGENCY_LEAST;
    resident_watch_step(&run->resident, run->profile, clock_now() - run->epoch);
    return error;
}

bool run_reap(struct run *run)
{
    int status;
    if (run->child.pid && run->child_status < 0 &&
        live_wait(run->source, run->child.pid, &status, &run->usage.of_child) == run->child.pid)
        run->child_status = status;
    return run->child_status >= 0;
}

/**
 * A program's events end before the kernel has freed its memory, and it can be reaped. Returns the
 * profile's time after the wait, or 0 if there was none.
 */
static uint64_t await_teardown(struct run *run)
{
    uint64_t waited_until = 0, limit = clock_now() - run->epoch + LONGEST_TEARDOWN;
    struct thread_stat stat;
    // Events also end at the exec of a set-user-ID program, which is no reason to wait.
    while (!run_reap(run) && waited_until < limit && procfs_process_stat(run->child.pid, &stat) &&
           stat.is_exiting) {
        usleep(TEARDOWN_POLL / NS_PER_US);
        waited_until = clock_now() - run->epoch;
    }
    return waited_until;
}

/** Perf events stop counting before the kernel takes a process down: a tenth of a short one. */
static void count_exits(struct run *run, uint64_t torn_down_at)
{
    struct profile_facts *facts = &run->profile->facts;
    bool has_gaps = run->was_delayed || facts->paused_ns > run->earlier_facts.paused_ns;
    // Probes count no CPU time, so this is all that a trace has.
    if (has_gaps && !run->source->traces_calls)
        return;
    uint64_t reaped_ns = reaped_cpu_ns() - run->earlier_reaped_ns;
    facts->cpu_ns = MAX(facts->cpu_ns, run->earlier_facts.cpu_ns + reaped_ns);
    facts->wall_ns = MAX(facts->wall_ns, torn_down_at);
}

struct error *run_stop(struct run *run)
{
    uint64_t torn_down_at = run->child.pid && run->source->ended ? await_teardown(run) : 0;
    struct error *error = NULL;
    for_each_source (source, run->source)
        source->ops->stop(source);
    while (!error && !sources_have_ended(run->source))
        error = recorder_step(run->recorder);
    if (run->child_status >= 0 && run->sampler)
        recorder_note_survivors(run->recorder);
    recorder_stop(run->recorder);
    add_earlier_cpu_time(run);
    if (run->child_status >= 0) {
        count_exits(run, torn_down_at);
        profile_set_fate(run->profile, (uint32_t)run->child.pid, run->child_status);
    }
    if (run->child_status >= 0 || !run->child.pid)
        usage_meter_read(&run->usage, run->options, run->profile);
    update_row(run);
    return error;
}
