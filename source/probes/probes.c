#include "source/probes/probes.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/units.h"
#include "libsps/probes/memory.h"
#include "libsps/ticks.h"
#include "source/live/preload.h"
#include "source/machine.h"
#include "source/watchdog.h"

/** A thread that dies with no warning is known to have lived until this long before, at least. */
#define LONGEST_SLEEP (5 * NS_PER_MS)
#define FEEDING_INTERVAL (20 * NS_PER_MS)

struct probes {
    struct source source;
    struct trace_memory *memory;
    struct preload preload;
    bool uses_ticks;
    bool is_stopped;
    /** What the doorbell held before the last batch. */
    uint32_t doorbell;
    struct watchdog watchdog;
    uint64_t next_feeding;
};

static struct error *share_memory(struct probes *probes)
{
    struct error *error = preload_init(
        &probes->preload, (struct preload_request){ "libsps-probes.so", "probes", TRACE_VARIABLE,
                                                    sizeof *probes->memory });
    if (error)
        return error;
    probes->memory = probes->preload.memory;
    char pid_namespace[64] = "";
    if (readlink(TRACE_NAMESPACE_LINK, pid_namespace, sizeof pid_namespace - 1) < 0)
        *pid_namespace = '\0'; // a kernel with no namespaces
    return set_variable(TRACE_NAMESPACE_VARIABLE, pid_namespace);
}

/** The events stay where they are, so the reader's loop over them is all that each one costs. */
static struct error *read_batch(struct source *source, event_handler *handle, void *context)
{
    struct probes *probes = (struct probes *)source;
    probes->doorbell = probes->memory->doorbell;
    uint64_t now = clock_now();
    if (now >= probes->next_feeding) {
        watchdog_feed(&probes->watchdog);
        probes->next_feeding = now + FEEDING_INTERVAL;
    }
    struct event batch = { EVENT_CALLS, .time = now,
                           .calls = { probes->memory, probes->uses_ticks } };
    handle(&batch, context);
    source->read_until = now;
    source->ended = probes->is_stopped;
    return NULL;
}

static void await_doorbell(struct source *source)
{
    const struct probes *probes = (struct probes *)source;
    probes->memory->recorder_sleeps = true;
    trace_sleep(&probes->memory->doorbell, probes->doorbell, LONGEST_SLEEP);
    probes->memory->recorder_sleeps = false;
}

static void set_tracing(struct source *source, bool on)
{
    const struct probes *probes = (struct probes *)source;
    trace_set_paused(probes->memory, !on, probes->uses_ticks ? sps_ticks() : clock_now());
}

/** Lets every thread go on without sps. */
static void stop(struct source *source)
{
    struct probes *probes = (struct probes *)source;
    probes->memory->is_closed = probes->is_stopped = true;
    watchdog_deinit(&probes->watchdog);
}

static void destroy(struct source *source)
{
    struct probes *probes = (struct probes *)source;
    if (probes->memory)
        stop(source);
    preload_deinit(&probes->preload);
    free(probes);
}

static void on_child_signal(int number)
{
    (void)number;
}

struct error *probes_open(bool paused, bool uses_ticks, struct source **ret)
{
    static const struct source_ops ops = {
        .read = read_batch,
        .await = await_doorbell,
        .set_sampling = set_tracing,
        .stop = stop,
        .destroy = destroy,
    };
    struct probes *probes = xmalloc(sizeof *probes);
    *probes = (struct probes){
        .source = { &ops, "trace", "calls", TIME_UNIT, .machine = HOST_MACHINE, .is_live = true,
                    .traces_calls = true, .fd = -1 },
        .uses_ticks = uses_ticks,
    };
    SCOPED(source_guard) struct source *source = &probes->source;
    struct error *error;
    if ((error = share_memory(probes)) || (error = watchdog_init(&probes->watchdog, true)))
        return error;
    probes->memory->magic = TRACE_MAGIC;
    probes->memory->uses_ticks = uses_ticks;
    set_tracing(source, !paused);
    trace_life_begin(&probes->memory->recorder);
    // So that the program's end cuts a sleep short.
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child_signal, .sa_flags = SA_RESTART },
              NULL);
    *ret = TAKE(source);
    return NULL;
}
