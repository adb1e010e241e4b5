#include "perf/sampler.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perf/permissions/refusal.h"
#include "perf/read/busy_finder.h"
#include "perf/read/drain.h"
#include "perf/read/latecomers.h"
#include "source/live/lookout.h"
#include "source/live/refusal.h"
#include "source/pace.h"

/** The standard streams, and one to read /proc. */
#define EXTRA_TABLE_RESERVE 8
#define CPUSET_INTERVAL_NS NS_PER_SECOND
/** A queue that fills keeps fewer samples, which spoils exact counts. */
#define BURST_QUEUE_BYTES (128 * MIB)
#define LATE_NS (200 * NS_PER_MS)

struct sampler {
    struct source source;
    struct targets targets;
    struct cpus cpus;
    uint64_t next_cpuset_look;
    /** For the thread that reads this source. */
    bool has_asked_for_priority;
    struct perf_events perf;
    struct queue *queue;
    struct drain *drain;
    /** For PLAN_CPUS, and for PLAN_BUSY. */
    struct process_filter *filter;
    struct busy_finder *finder;
    /** Of the processes that were adopted some time after their birth. */
    struct busy_findings latecomers;
    /** NULL until a thread's waits are watched. */
    struct lookout *lookout;
};

static struct sampler *sampler_of(struct source *source)
{
    return CONTAINER_OF(source, struct sampler, source);
}

/** Call it only while the drain doesn't run. */
static void describe_plan(struct sampler *sampler)
{
    const struct perf_events *perf = &sampler->perf;
    struct source_plan *plan = &sampler->source.plan;
    bool has_standby = perf->plan.standby_rings.samples;
    sampler->source.plan_name = plan_names[perf->plan.kind];
    plan->cpus = sampler->cpus.usable.count;
    plan->events = perf->threads_by_event.count;
    plan->descriptor_tables = 1 + perf->extra_tables.count;
    plan->ring_bytes = perf->plan.rings.samples;
    plan->locked_bytes = perf->plan.locked_bytes;
    if (sampler->drain) {
        cpus_look_again(&sampler->cpus, &sampler->targets.pids);
        plan->unwatched_cpus = cpus_count_newcomers(&sampler->cpus, !has_standby);
    }
}

static struct error *sampler_read(struct source *source, event_handler *handle, void *context)
{
    struct sampler *sampler = sampler_of(source);
    queue_read(sampler->queue, source, handle, context);
    if (!sampler->has_asked_for_priority && source->read_until &&
        clock_now() > source->read_until + LATE_NS) {
        pace_ask_for_priority();
        sampler->has_asked_for_priority = true;
    }
    // By the end, the targets may be gone.
    if (sampler->cpus.standby.count && clock_now() >= sampler->next_cpuset_look) {
        cpus_look_again(&sampler->cpus, &sampler->targets.pids);
        sampler->next_cpuset_look = clock_now() + CPUSET_INTERVAL_NS;
    }
    struct busy_findings findings =
        sampler->finder ? busy_finder_findings(sampler->finder) : sampler->latecomers;
    source->plan.late_threads = findings.late_threads;
    source->plan.unwatched_ns = findings.unwatched_ns;
    return NULL;
}

static void sampler_set_sampling(struct source *source, bool on)
{
    (on ? drain_resume : drain_pause)(sampler_of(source)->drain);
}

static void sampler_catch_up(struct source *source)
{
    drain_catch_up(sampler_of(source)->drain);
}

static void sampler_watch_waits(struct source *source, uint32_t pid, uint32_t tid)
{
    struct sampler *sampler = sampler_of(source);
    if (!sampler->lookout)
        sampler->lookout = lookout_create(sampler->queue, source->hz, source->reach);
    lookout_watch(sampler->lookout, (struct thread_id){ (pid_t)pid, (pid_t)tid });
}

static bool sampler_set_breakpoints(struct source *source, const struct breakpoint_wish *wish)
{
    return drain_set_breakpoints(sampler_of(source)->drain, wish);
}

static int sampler_adopt(struct source *source, uint32_t pid, bool is_newborn)
{
    struct sampler *sampler = sampler_of(source);
    uint64_t missed_ns = 0;
    if (is_newborn)
        procfs_process_clock((pid_t)pid, &missed_ns);
    int number = drain_adopt(sampler->drain, (pid_t)pid);
    if (!number && is_newborn) {
        sampler->latecomers.late_threads++;
        sampler->latecomers.unwatched_ns += drain_count_unwatched(sampler->drain, missed_ns);
    }
    return number;
}

static void sampler_stop(struct source *source)
{
    struct sampler *sampler = sampler_of(source);
    busy_finder_stop(sampler->finder);
    drain_stop(sampler->drain);
    describe_plan(sampler);
}

static void sampler_destroy(struct source *source)
{
    struct sampler *sampler = sampler_of(source);
    lookout_destroy(sampler->lookout);
    busy_finder_destroy(sampler->finder);
    drain_destroy(sampler->drain);
    process_filter_destroy(sampler->filter);
    cpus_deinit(&sampler->cpus);
    perf_events_deinit(&sampler->perf);
    targets_deinit(&sampler->targets);
    queue_destroy(sampler->queue);
    reach_destroy(source->reach);
    free(sampler);
}

static const struct source_ops sampler_ops = {
    .read = sampler_read,
    .set_sampling = sampler_set_sampling,
    .catch_up = sampler_catch_up,
    .watch_waits = sampler_watch_waits,
    .set_breakpoints = sampler_set_breakpoints,
    .adopt = sampler_adopt,
    .stop = sampler_stop,
    .destroy = sampler_destroy,
};

/** Watches those of `threads` that are new. Returns 0, or an errno and the thread that gave it. */
static int watch_threads(struct sampler *sampler, const struct thread_ids *threads, pid_t *tid_ret)
{
    vector_for_each (thread, threads) {
        if (map_get(&sampler->perf.threads_by_tid, (uint64_t)thread->tid))
            continue;
        bool sampled = targets_is_sampled(&sampler->targets, *thread);
        int number = perf_events_add(&sampler->perf, *thread, sampled);
        // A thread that is exiting has no memory, which makes it look like another user's.
        if (number == EACCES && !procfs_state_is_alive(procfs_state(*thread)))
            continue;
        if (number == EACCES && !targets_is_named(&sampler->targets, thread->pid)) {
            sampler->targets.has_protected_descendant = true;
        } else if (number && number != ESRCH) {
            *tid_ret = thread->tid;
            return number;
        }
    }
    return 0;
}

/** Lists the threads again and again, for those that an unwatched one has started meanwhile. */
static int watch_targets(struct sampler *sampler, const struct thread_ids *first, bool is_running,
                         pid_t *tid_ret)
{
    int number = watch_threads(sampler, first, tid_ret);
    for (int listings = 1; is_running && !number && listings < MAX_LISTINGS; listings++) {
        size_t known = sampler->perf.threads.count;
        SCOPED(vector_guard) struct thread_ids threads = { 0 };
        targets_find_descendants(&sampler->targets);
        targets_list(&sampler->targets, &threads);
        number = watch_threads(sampler, &threads, tid_ret);
        if (sampler->perf.threads.count == known)
            break;
    }
    return number;
}

/** Each process needs one watched thread to start from. Idle ones are left to the busy finder. */
static int watch_busy_threads(struct sampler *sampler, const struct thread_ids *threads,
                              pid_t *tid_ret)
{
    SCOPED(vector_guard) struct thread_ids busy = { 0 };
    pid_t begun = 0;
    vector_for_each (thread, threads) {
        char state = procfs_state(*thread);
        if (busy.count < sampler->perf.plan.max_threads && procfs_state_is_alive(state) &&
            (state == 'R' || thread->pid != begun)) {
            vector_push(&busy, *thread);
            begun = thread->pid;
        }
    }
    return watch_threads(sampler, &busy, tid_ret);
}

/** Returns 0, or an errno and the thread that gave it. */
static int watch_by_plan(struct sampler *sampler, const struct live_options *options,
                         const struct thread_ids *threads, pid_t *tid_ret)
{
    enum plan_kind kind = sampler->perf.plan.kind;
    if (options->target == LIVE_SERVICE)
        return perf_events_anchor(&sampler->perf);
    if (kind == PLAN_CPUS)
        return perf_events_add(&sampler->perf, EVERY_THREAD, true);
    int number = kind == PLAN_BUSY
                     ? watch_busy_threads(sampler, threads, tid_ret)
                     : watch_targets(sampler, threads, options->target != LIVE_LAUNCHED, tid_ret);
    return !number && perf_events_have_ended(&sampler->perf) ? ESRCH : number;
}

static struct plan_input assess(const struct sampler *sampler, const struct live_request *request,
                                const struct thread_ids *threads)
{
    const struct live_options *options = request->options;
    size_t limit = request->permissions->descriptors;
    enum plan_kind wanted = options->target == LIVE_MACHINE ? PLAN_CPUS : options->plan;
    // A program that is launched has one thread, and all others inherit from that.
    if (options->target == LIVE_SERVICE ||
        (options->target == LIVE_LAUNCHED && wanted == PLAN_BUSY))
        wanted = PLAN_THREADS;
    return (struct plan_input){
        .wanted = wanted,
        .cpus = sampler->cpus.usable.count,
        .standby_cpus = sampler->cpus.standby.count,
        .threads = threads->count - sampler->targets.chosen.count,
        .dozes = options->is_unattended && options->hz <= LIVE_LOW_HZ && !options->switches &&
                 options->target != LIVE_MACHINE,
        .stack_bytes = options->stack_bytes,
        .page_size = (size_t)getpagesize(),
        .may_watch_cpus = may_watch_cpus(request->permissions),
        .descriptors = plan_spare_descriptors(limit - MIN(procfs_open_descriptors(), limit)),
        .extra_table_descriptors = limit - MIN(EXTRA_TABLE_RESERVE, limit),
        .locked_bytes = request->permissions->locked_bytes,
    };
}

/** Takes from `input` what the errno shows that we don't have. Returns false if that is nothing. */
static bool learn_from(int number, const struct plan *plan, struct plan_input *input)
{
    bool cpus_are_refused = plan->kind == PLAN_CPUS && refusal_is_total(number);
    // The user's other recordings hold a part of the locked memory, and nothing tells how much.
    if (number == ENOBUFS && plan->standby_rings.samples)
        input->standby_cpus = 0;
    else if (number == ENOBUFS)
        input->locked_bytes = plan->locked_bytes - 1;
    else if (number == ENOLCK)
        input->extra_table_descriptors = 0;
    else if (cpus_are_refused && input->wanted == PLAN_ANY)
        input->may_watch_cpus = false;
    else
        return false;
    return true;
}

static struct error *open_events(struct sampler *sampler, const struct live_request *request,
                                 const struct event_list *events, struct kernel_offer offer)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    cpus_init(&sampler->cpus, &sampler->targets.pids);
    int listing_error = targets_list(&sampler->targets, &threads);
    if (listing_error)
        return refusal_of_target((pid_t)sampler->targets.pids.items[0], listing_error);
    struct plan_input input = assess(sampler, request, &threads);
    input.further_events = events->count - 1;
    for (size_t i = 0; i < events->count; i++)
        attr_add_rate(events->items[i], request->options, &input);
    input.dozes &= !input.event_hz;
    for (;;) {
        struct plan plan;
        enum plan_result result = plan_choose(&input, &plan);
        if (result != PLAN_OK)
            return refusal_of_plan(&input, &plan, result);
        struct attrs attrs = attrs_create(request->options, events->items[0], offer, &plan);
        for (size_t i = 1; i < events->count; i++)
            attrs_add_further(&attrs, request->options, events->items[i], offer, &plan);
        perf_events_init(&sampler->perf, &attrs, &plan, &sampler->cpus);
        pid_t tid = threads.count ? threads.items->tid : 0;
        int number = watch_by_plan(sampler, request->options, &threads, &tid);
        if (!number)
            return NULL;
        if (!learn_from(number, &plan, &input))
            return plan.kind == PLAN_CPUS ? refusal_of_cpus(request->permissions, number)
                                          : refusal_of_target(tid, number);
        perf_events_deinit(&sampler->perf);
    }
}

static void describe_further(struct sampler *sampler, const struct event_list *events)
{
    const struct attrs *attrs = &sampler->perf.attrs;
    sampler->source.further_count = attrs->further_count;
    for (size_t i = 0; i < attrs->further_count; i++) {
        const struct perf_event_attr *attr = &attrs->further[i];
        const struct event_kind *kind = events->items[1 + i];
        sampler->source.further[i] =
            (struct further_event){ kind->name, kind->unit, attr->freq ? attr->sample_freq : 0,
                                    attr->freq ? 0 : attr->sample_period };
    }
}

static struct error *start(struct sampler *sampler, const struct live_request *request,
                           const struct event_list *events, struct kernel_offer offer)
{
    uint64_t began = clock_now();
    struct error *error;
    if ((error = queue_create(QUEUE_DEFAULT_BYTES, &sampler->queue)) ||
        (error = open_events(sampler, request, events, offer)))
        return error;
    // On many CPUs, one round of the drain can bring as much as the rings hold.
    queue_widen(sampler->queue, sampler->perf.plan.locked_bytes);
    if (sampler->perf.plan.has_bursts)
        queue_widen(sampler->queue, BURST_QUEUE_BYTES);
    sampler->source.fd = queue_fd(sampler->queue);
    sampler->source.stack_bytes = sampler->perf.attrs.sampler.sample_stack_user;
    if (!sampler->perf.attrs.sampler.freq)
        sampler->source.period = sampler->perf.attrs.sampler.sample_period;
    if (sampler->source.period && !samples_by_clock(&sampler->perf.attrs))
        sampler->source.hz = 0;
    describe_plan(sampler);
    describe_further(sampler, events);
    enum plan_kind kind = sampler->perf.plan.kind;
    bool attached = request->options->target != LIVE_LAUNCHED && kind != PLAN_CPUS;
    // Read after the events are open and dated before, so that no change falls between the two.
    if (kind == PLAN_CPUS)
        sampler->filter = process_filter_create(&sampler->targets, queue_handle, sampler->queue);
    else if (attached)
        targets_tell(&sampler->targets, began, queue_handle, sampler->queue);
    targets_tell_omissions(&sampler->targets, began, queue_handle, sampler->queue);
    struct stream_options options = {
        .perf = &sampler->perf,
        .targets = &sampler->targets,
        .queue = sampler->queue,
        .reach = sampler->source.reach,
        .urgency = &sampler->source.urgency,
        .attached = attached,
        .paused = attached || kind == PLAN_CPUS || request->options->paused,
        .adopts = request->options->target == LIVE_SERVICE,
        .filter = sampler->filter,
    };
    if ((error = drain_start(&options, &sampler->drain)) ||
        (kind == PLAN_BUSY && (error = busy_finder_start(&sampler->targets, sampler->drain,
                                                         sampler->queue, &sampler->finder))))
        return error;
    if (options.paused && !request->options->paused)
        drain_resume(sampler->drain);
    return NULL;
}

struct error *sampler_open(const struct live_request *request, const struct event_list *events,
                           struct kernel_offer offer, struct source **ret)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->source = live_request_describe(request, &sampler_ops, "perf");
    sampler->source.reach = reach_create();
    sampler->source.samples_kernel = offer.kernel_samples;
    sampler->source.is_whole_machine = request->targets->is_machine;
    if (request->targets->is_machine && is_in_inner_pid_namespace())
        sampler->source.notice = "processes outside this pid namespace count as unsampled time";
    sampler->targets = *request->targets;
    *request->targets = (struct targets){ 0 };
    struct error *error = start(sampler, request, events, offer);
    if (!error) {
        *ret = &sampler->source;
        return NULL;
    }
    drain_destroy(TAKE(sampler->drain));
    *request->targets = sampler->targets;
    sampler->targets = (struct targets){ 0 };
    sampler_destroy(&sampler->source);
    return error;
}
