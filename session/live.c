#include "session/live.h"

#include <errno.h>
#include <sys/wait.h>

#include "perf/permissions/refusal.h"
#include "perf/sampler.h"
#include "source/ptrace/tracer.h"

#define HIGHEST_SAFE_HZ 20000

const char *live_rate_warning(enum live_method method, const char *event, unsigned hz)
{
    struct event_list events;
    SCOPED(error_guard) struct error *error = event_list_parse(event, &events);
    if (error || !event_kind_is_clock(events.items[0]) || method == LIVE_PTRACE ||
        hz <= HIGHEST_SAFE_HZ ||
        hz > permissions_read().max_sample_rate) // the kernel will refuse it
        return NULL;
    return "warning: above 20,000 Hz, timer interrupts can take all of a virtual machine's time "
           "and hang it";
}

struct error *live_check_stack_bytes(size_t bytes)
{
    if (bytes && (bytes < STACK_BYTES_MIN || bytes > 64 * KIB))
        return error_advise(error_create("cannot copy %zu bytes of stack", bytes),
                            "Give --stack-bytes a size from %d to 64K.", STACK_BYTES_MIN);
    return NULL;
}

static struct error *check_options(const struct live_options *options)
{
    if (!options->id_count && options->target != LIVE_MACHINE && options->target != LIVE_SERVICE)
        return error_create("no process was named");
    if (!options->hz)
        return error_advise(error_create("the rate must be at least 1 Hz"), "Try -F 997.");
    if (options->method == LIVE_PTRACE && options->target == LIVE_MACHINE)
        return error_advise(error_create("ptrace cannot sample the whole machine"),
                            "Leave out --source, or name processes with -p.");
    if (options->target == LIVE_SERVICE && options->plan > PLAN_THREADS)
        return error_advise(error_create("a service is followed by events on each thread"),
                            "Leave out --plan, or name processes with -p.");
    if (options->method == LIVE_PTRACE && options->plan != PLAN_ANY)
        return error_advise(error_create("ptrace has no use for a plan of events"),
                            "Leave out --source or --plan.");
    if (options->switches && options->target == LIVE_MACHINE)
        return error_advise(error_create("wall time can't be recorded for the whole machine"),
                            "Leave out --wall, or name processes with -p.");
    return live_check_stack_bytes(options->stack_bytes);
}

/** Takes over `why`. */
static struct error *fall_back_to_ptrace(const struct live_request *request, struct error *why,
                                         struct source **ret)
{
    SCOPED(error_guard) struct error *refusal = why;
    struct error *error = tracer_open(request, refusal->message, ret);
    if (error && error->number == EPERM) // neither works, and perf events are the better to get
        return error_advise(error_prefix(error, "%s, and ptrace fails too", refusal->message), "%s",
                            refusal->advice);
    return error;
}

/** Leaves in `offer` what holds for all. Returns 0, or an errno and the event that gave it. */
static int probe_events(const struct event_list *events, struct kernel_offer *offer,
                        const struct event_kind **refused_ret)
{
    *offer = (struct kernel_offer){ true, true, true, true };
    for (size_t i = 0; i < events->count; i++) {
        struct kernel_offer own;
        int number = attr_probe(*refused_ret = events->items[i], &own);
        if (number)
            return number;
        offer->kernel_samples &= own.kernel_samples;
        offer->build_ids &= own.build_ids;
        offer->lost_counts &= own.lost_counts;
        offer->host_only &= own.host_only;
    }
    return 0;
}

static struct error *check_kernel_events(const struct event_list *events, struct kernel_offer offer)
{
    for (size_t i = 0; i < events->count && !offer.kernel_samples; i++)
        if (event_kind_needs_kernel(events->items[i]))
            return error_advise(
                error_create("%s is counted in the kernel, which this user may not sample",
                             events->items[i]->name),
                "Run sps with sudo. --wall shows where threads wait, with no privilege.");
    return NULL;
}

static struct error *open_source(const struct live_request *request,
                                 const struct event_list *events, struct source **ret)
{
    const struct live_options *options = request->options;
    const struct permissions *permissions = request->permissions;
    const struct event_kind *event_kind = events->items[events->count - 1];
    bool is_clock = event_kind_is_clock(event_kind);
    if (options->method == LIVE_PTRACE && !is_clock)
        return error_advise(error_create("ptrace cannot count %s", event_kind->name),
                            "Use --source perf, or -e cpu-clock.");
    if (options->method == LIVE_PTRACE)
        return tracer_open(request, NULL, ret);

    bool is_cpu_wide = options->target == LIVE_MACHINE || options->plan == PLAN_CPUS;
    if (is_cpu_wide && !may_watch_cpus(permissions) && permissions->paranoid != SETTING_ABSENT)
        return refusal_of_cpus(permissions, EACCES);
    bool may_use_ptrace = options->method == LIVE_ANY && is_clock && !is_cpu_wide;
    struct kernel_offer offer;
    int number = probe_events(events, &offer, &event_kind);
    struct error *error = number ? refusal_of_perf(permissions, event_kind, number) : NULL;
    if (error)
        return may_use_ptrace && refusal_is_total(number) ? fall_back_to_ptrace(request, error, ret)
                                                          : error;
    if (permissions->max_sample_rate > 0 && options->hz > permissions->max_sample_rate)
        return refusal_of_rate(permissions, options->hz);
    error = check_kernel_events(events, offer) ?: sampler_open(request, events, offer, ret);
    if (error && error->number == ENOBUFS && may_use_ptrace && options->plan == PLAN_ANY)
        return fall_back_to_ptrace(request, error, ret);
    return error;
}

void live_warm_up(enum live_method method)
{
    if (method == LIVE_PTRACE)
        return;
    int refusal = attr_probe(event_kinds, &(struct kernel_offer){ 0 });
    (void)refusal; // live_open() will meet it too, and explain it
}

struct error *live_open(const struct live_options *options, struct source **ret)
{
    // The kernel copies whole words, and "64K" means the most that it can.
    struct live_options rounded = *options;
    rounded.stack_bytes = MIN(options->stack_bytes / 8 * 8, STACK_BYTES_MAX);
    struct permissions permissions = permissions_read();
    SCOPED(targets_deinit) struct targets targets = { 0 };
    struct event_list events;
    struct error *error;
    if ((error = check_options(options)) || (error = event_list_parse(options->event, &events)) ||
        (error = targets_init(&targets, options)))
        return error;
    struct live_request request = { &rounded, events.items[0]->name, events.items[0]->unit,
                                    &permissions, &targets };
    return open_source(&request, &events, ret);
}

pid_t live_wait(struct source *source, pid_t child, int *status_ret, struct rusage *usage_ret)
{
    if (source->ops->allows_wait && !source->ops->allows_wait(source))
        return 0;
    return wait4(child, status_ret, WNOHANG, usage_ret);
}
