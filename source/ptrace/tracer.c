#include "source/ptrace/tracer.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/pace.h"
#include "source/ptrace/access.h"
#include "source/ptrace/catchers.h"
#include "source/ptrace/tracees.h"
#include "source/system/snapshot.h"
#include "source/watchdog.h"

/** Each sample costs the target some 0.2 ms, mostly as it wakes on another CPU with cold caches. */
#define MAX_SAMPLE_HZ 125
/** With --wall, states are looked at as often as was asked for. Beyond this, sps would never rest.
 */
#define MAX_LOOK_HZ 10000
#define DISMISSAL_POLL_US 200
#define PUBLISH_INTERVAL_NS (50 * NS_PER_MS)

struct adoption {
    pid_t pid;
    bool is_newborn;
    int result;
};

struct tracer {
    struct source source;
    char *notice;
    /** 0 unless the target was launched. */
    pid_t child;
    struct queue *queue;
    pthread_t thread;
    bool is_running;
    struct watchdog watchdog;
    /** Posted for a look right now. */
    sem_t summons;
    /** Its targets come by `adopt`, so it outlasts them. */
    bool adopts;
    /** The thread takes this process in, and posts `adopted`. */
    struct adoption *_Atomic adoption;
    sem_t adopted;

    _Atomic bool wants_sampling;
    _Atomic bool wants_stop;
    _Atomic bool child_has_ended;

    // The thread's own.
    struct tracees tracees;
    struct catchers *catchers;
    struct catches catches;
    struct lineup lineup;
    uint64_t state_period_ns;
    uint64_t next_publish;
    uint64_t jitter_seed;
};

static struct tracer *tracer_of(struct source *source)
{
    return CONTAINER_OF(source, struct tracer, source);
}

static void publish(struct tracer *tracer, bool ended)
{
    const struct tracing *tracing = &tracer->tracees.tracing;
    tracer->child_has_ended = !tracees_has_process(&tracer->tracees, tracer->child);
    queue_push_count(tracer->queue, tracing->now, tracing->cpu_ns);
    queue_publish(tracer->queue, (struct progress){ tracing->now, tracing->cpu_ns, ended });
    tracer->next_publish = tracing->now + PUBLISH_INTERVAL_NS;
    watchdog_feed(&tracer->watchdog);
}

static int compare_times(const void *left, const void *right)
{
    const struct catch *const *a = left, *const *b = right;
    return COMPARE((*a)->time, (*b)->time);
}

static void look(struct tracer *tracer)
{
    catchers_collect(tracer->catchers, &tracer->catches);
    vector_sort(&tracer->catches, compare_times);
    tracees_look(&tracer->tracees, tracer->catches.items, tracer->catches.count);
    while (tracer->catches.count)
        catch_destroy(tracer->catches.items[--tracer->catches.count]);
}

/** Half a tick before each sampled tick, for a lineup, and as long after, for its catches. */
static uint64_t time_of_next_look(struct tracer *tracer)
{
    const struct tracing *tracing = &tracer->tracees.tracing;
    if (!tracing->is_sampling || tracees_are_dormant(&tracer->tracees))
        return tracer->next_publish;
    uint64_t length = tick_length(), now = clock_now();
    // Both lie on one grid, and this is before the first point of it that is still far enough off.
    uint64_t tick = tick_next_sampled(now - length / 4, catchers_tick_offset(tracer->catchers),
                                      tracing->period_ns);
    uint64_t middle = tick > now + length * 3 / 4 ? tick - length / 2 : tick + length / 2;
    uint64_t next =
        MIN(pace_jitter(&tracer->jitter_seed, middle, length / 8), tracer->next_publish);
    uint64_t period = tracer->state_period_ns;
    return period ? MIN(next, now + pace_jitter(&tracer->jitter_seed, period, period / 4)) : next;
}

static void serve_adoption(struct tracer *tracer)
{
    struct adoption *adoption = atomic_exchange(&tracer->adoption, NULL);
    if (!adoption)
        return;
    adoption->result = tracees_adopt(&tracer->tracees, adoption->pid, adoption->is_newborn);
    sem_post(&tracer->adopted);
}

static bool has_ended(const struct tracer *tracer)
{
    return !tracer->adopts && tracees_have_ended(&tracer->tracees);
}

static void *run(void *argument)
{
    struct tracer *tracer = argument;
    struct tracees *tracees = &tracer->tracees;
    pace_ask_for_slices(SHORT_SLICE_NS);
    pace_ask_for_priority();
    for (bool is_summoned = true; !tracer->wants_stop && !has_ended(tracer);) {
        look(tracer);
        serve_adoption(tracer);
        if (tracer->wants_sampling != tracees->tracing.is_sampling)
            tracees_set_sampling(tracees, !tracees->tracing.is_sampling);
        tracees_line_up(tracees, &tracer->lineup);
        catchers_line_up(tracer->catchers, &tracer->lineup);
        if (has_ended(tracer))
            break;
        if (is_summoned || tracees->tracing.now >= tracer->next_publish ||
            tracer->source.urgency == URGENCY_HIGH || queue_is_pressing(tracer->queue))
            publish(tracer, false);
        struct timespec next = timespec_from_ns(time_of_next_look(tracer));
        is_summoned = !sem_clockwait(&tracer->summons, CLOCK_MONOTONIC, &next);
    }
    // A catcher may wait for a dead thread that only a look reaps.
    for (; !catchers_dismiss(tracer->catchers); look(tracer))
        usleep(DISMISSAL_POLL_US);
    look(tracer);
    tracees_set_sampling(tracees, false);
    publish(tracer, true);
    return NULL;
}

static struct error *tracer_read(struct source *source, event_handler *handle, void *context)
{
    queue_read(tracer_of(source)->queue, source, handle, context);
    return NULL;
}

static void tracer_catch_up(struct source *source)
{
    sem_post(&tracer_of(source)->summons);
}

static void tracer_set_sampling(struct source *source, bool on)
{
    tracer_of(source)->wants_sampling = on;
    tracer_catch_up(source);
}

static int tracer_adopt(struct source *source, uint32_t pid, bool is_newborn)
{
    struct tracer *tracer = tracer_of(source);
    struct adoption adoption = { (pid_t)pid, is_newborn, ESRCH };
    tracer->adoption = &adoption;
    tracer_catch_up(source);
    while (tracer->is_running && sem_wait(&tracer->adopted))
        continue;
    tracer->adoption = NULL;
    return adoption.result;
}

static void tracer_stop(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    if (!tracer->is_running)
        return;
    tracer->wants_stop = true;
    tracer_catch_up(source);
    pthread_join(tracer->thread, NULL);
    tracer->is_running = false;
    watchdog_deinit(&tracer->watchdog);
}

/** Until the child has ended, a wait could take a stop away from a catcher. */
static bool tracer_allows_wait(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    return !tracer->is_running || tracer->child_has_ended;
}

static void tracer_destroy(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    tracer_stop(source);
    watchdog_deinit(&tracer->watchdog);
    catchers_destroy(tracer->catchers);
    tracees_deinit(&tracer->tracees);
    vector_deinit(&tracer->catches);
    lineup_deinit(&tracer->lineup);
    queue_destroy(tracer->queue);
    reach_destroy(source->reach);
    sem_destroy(&tracer->summons);
    sem_destroy(&tracer->adopted);
    free(tracer->notice);
    free(tracer);
}

static const struct source_ops tracer_ops = {
    .read = tracer_read,
    .set_sampling = tracer_set_sampling,
    .catch_up = tracer_catch_up,
    .adopt = tracer_adopt,
    .stop = tracer_stop,
    .allows_wait = tracer_allows_wait,
    .destroy = tracer_destroy,
};

static struct error *start(struct tracer *tracer, const struct live_request *request)
{
    const struct live_options *options = request->options;
    if (options->hz > MAX_LOOK_HZ)
        return error_advise(error_create("ptrace cannot sample at %u Hz", options->hz),
                            "Use -F %d or less.", MAX_LOOK_HZ);
    struct error *error;
    if ((error = access_check(request->targets, request->permissions)) ||
        (error = queue_create(QUEUE_DEFAULT_BYTES, &tracer->queue)) ||
        (error = watchdog_init(&tracer->watchdog, tracer->child)))
        return error;
    tracer->source.fd = queue_fd(tracer->queue);
    uint64_t period_ns = NS_PER_SECOND / tracer->source.hz;
    tracer->state_period_ns = options->switches ? NS_PER_SECOND / options->hz : 0;
    tracer->catchers = catchers_create(period_ns, tracer->source.stack_bytes, tracer->source.reach);
    tracer->tracees.tracing = (struct tracing){ .queue = tracer->queue,
                                                .period_ns = period_ns,
                                                .tells_switches = options->switches };
    tracees_init(&tracer->tracees, request->targets, tracer->child);
    tracees_set_sampling(&tracer->tracees, tracer->wants_sampling);
    error = thread_start("sps-ptrace", run, tracer, &tracer->thread);
    tracer->is_running = !error;
    return error;
}

struct error *tracer_open(const struct live_request *request, const char *reason,
                          struct source **ret)
{
    const struct live_options *options = request->options;
    struct tracer *tracer = xmalloc(sizeof *tracer);
    *tracer = (struct tracer){
        .source = live_request_describe(request, &tracer_ops, "ptrace"),
        .child = options->target == LIVE_LAUNCHED ? options->ids[0] : 0,
        .adopts = options->target == LIVE_SERVICE,
        .wants_sampling = !options->paused,
    };
    sem_init(&tracer->adopted, 0, 0);
    sem_init(&tracer->summons, 0, 0);
    struct source *source = &tracer->source;
    source->hz = MIN(source->hz, MIN(NS_PER_SECOND / tick_length(), MAX_SAMPLE_HZ));
    source->most_skips_a_sample = MAX_PERIODS_A_SAMPLE - 1;
    source->reach = reach_create();
    source->samples_kernel = true;
    source->polls_states = true;
    source->stack_bytes = options->stack_bytes ?: SNAPSHOT_STACK_BYTES;
    if (reason)
        source->notice = tracer->notice =
            xasprintf("%s; using ptrace, at %" PRIu64
                      " Hz and with no stacks for time in the kernel (see sps "
                      "doctor)",
                      reason, source->hz);
    struct error *error = start(tracer, request);
    if (error)
        tracer_destroy(source);
    else
        *ret = source;
    return error;
}
