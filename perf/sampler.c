#include "perf/sampler.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perf/drain.h"
#include "perf/refusal.h"

/** A target that keeps starting threads would keep us listing them. Those inherit their taps. */
#define MAX_LISTINGS 4

struct sampler {
    struct source source;
    struct targets targets;
    struct taps taps;
    struct queue *queue;
    struct drain *drain;
};

static struct sampler *sampler_of(struct source *source)
{
    return CONTAINER_OF(source, struct sampler, source);
}

static struct error *sampler_read(struct source *source, event_handler *handle, void *context)
{
    queue_read(sampler_of(source)->queue, source, handle, context);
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

static void sampler_stop(struct source *source)
{
    drain_stop(sampler_of(source)->drain);
}

static void sampler_destroy(struct source *source)
{
    struct sampler *sampler = sampler_of(source);
    drain_destroy(sampler->drain);
    taps_deinit(&sampler->taps);
    targets_deinit(&sampler->targets);
    queue_destroy(sampler->queue);
    free(sampler);
}

static const struct source_ops sampler_ops = {
    .read = sampler_read,
    .set_sampling = sampler_set_sampling,
    .catch_up = sampler_catch_up,
    .stop = sampler_stop,
    .destroy = sampler_destroy,
};

/** Taps those of `threads` that are new. Returns 0, or an errno and the thread that gave it. */
static int tap_threads(struct sampler *sampler, const struct thread_ids *threads, pid_t *tid_ret)
{
    vector_for_each (thread, threads) {
        if (map_get(&sampler->taps.threads_by_tid, (uint64_t)thread->tid))
            continue;
        bool sampled = targets_is_sampled(&sampler->targets, *thread);
        int number = taps_add(&sampler->taps, *thread, sampled);
        // A thread that is exiting has no memory, which makes it look like another user's.
        if (number && number != ESRCH &&
            (number != EACCES || procfs_state_is_alive(procfs_state(*thread)))) {
            *tid_ret = thread->tid;
            return number;
        }
    }
    return 0;
}

/** Lists the threads again and again, for those that an untapped one has started meanwhile. */
static int tap_targets(struct sampler *sampler, const struct thread_ids *first, bool is_running,
                       pid_t *tid_ret)
{
    int number = tap_threads(sampler, first, tid_ret);
    for (int listings = 1; is_running && !number && listings < MAX_LISTINGS; listings++) {
        size_t known = sampler->taps.threads.count;
        SCOPED(vector_guard) struct thread_ids threads = { 0 };
        targets_list(&sampler->targets, &threads);
        number = tap_threads(sampler, &threads, tid_ret);
        if (sampler->taps.threads.count == known)
            break;
    }
    return number;
}

static size_t spare_descriptors(const struct permissions *permissions)
{
    size_t unused =
        permissions->descriptors - MIN(procfs_open_descriptors(), permissions->descriptors);
    return plan_spare_descriptors(unused);
}

static struct error *open_taps(struct sampler *sampler, const struct live_request *request,
                               struct kernel_offer offer)
{
    const struct live_options *options = request->options;
    SCOPED(vector_guard) struct u32_vector cpus = { 0 };
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    cpu_list_online(&cpus);
    targets_list(&sampler->targets, &threads);
    struct plan_input input = {
        .cpus = cpus.count,
        .threads = threads.count - sampler->targets.chosen.count,
        .hz = options->hz,
        .stack_bytes = options->stack_bytes,
        .page_size = (size_t)getpagesize(),
        .descriptors = spare_descriptors(request->permissions),
        .locked_bytes = request->permissions->locked_bytes,
    };
    for (;;) {
        struct plan plan;
        enum plan_result result = plan_choose(&input, &plan);
        if (result != PLAN_OK)
            return refusal_of_plan(&input, &plan, result);
        struct attrs attrs = attrs_create(options, request->counter, offer, &plan);
        taps_init(&sampler->taps, &attrs, &plan, &cpus);
        pid_t tid = options->ids[0];
        int number = tap_targets(sampler, &threads, options->target != LIVE_LAUNCHED, &tid);
        if (!number && taps_have_ended(&sampler->taps))
            number = ESRCH;
        if (number != ENOBUFS)
            return number ? refusal_of_target(tid, number) : NULL;
        // The user's other recordings hold a part of the budget, and nothing tells how much.
        taps_deinit(&sampler->taps);
        input.locked_bytes = plan.locked_bytes - 1;
    }
}

static struct error *start(struct sampler *sampler, const struct live_request *request,
                           struct kernel_offer offer)
{
    bool attached = request->options->target != LIVE_LAUNCHED;
    uint64_t began = clock_now();
    struct error *error;
    if ((error = queue_create(QUEUE_DEFAULT_BYTES, &sampler->queue)) ||
        (error = open_taps(sampler, request, offer)))
        return error;
    sampler->source.fd = queue_fd(sampler->queue);
    sampler->source.stack_bytes = sampler->taps.plan.stack_bytes;
    // Read after the taps are open and dated before, so that no change falls between the two.
    if (attached)
        targets_tell(&sampler->targets, began, queue_handle, sampler->queue);
    struct drain_options options = {
        .taps = &sampler->taps,
        .targets = &sampler->targets,
        .queue = sampler->queue,
        .urgency = &sampler->source.urgency,
        .attached = attached,
        .paused = attached || request->options->paused,
    };
    if ((error = drain_start(&options, &sampler->drain)))
        return error;
    if (attached && !request->options->paused)
        drain_resume(sampler->drain);
    return NULL;
}

struct error *sampler_open(const struct live_request *request, struct kernel_offer offer,
                           struct source **ret)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->source = live_request_describe(request, &sampler_ops, "perf");
    sampler->source.samples_kernel = offer.kernel_samples;
    sampler->targets = *request->targets;
    *request->targets = (struct targets){ 0 };
    struct error *error = start(sampler, request, offer);
    if (error)
        sampler_destroy(&sampler->source);
    else
        *ret = &sampler->source;
    return error;
}
