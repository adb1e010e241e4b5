#include "perf/live.h"

#include <sys/wait.h>

#include "perf/refusal.h"
#include "perf/sampler.h"

static struct error *check_options(const struct live_options *options)
{
    if (!options->id_count)
        return error_create("no process was named");
    if (!options->hz)
        return error_advise(error_create("the rate must be at least 1 Hz"), "try -F 997");
    size_t bytes = options->stack_bytes;
    if (bytes && (bytes < STACK_BYTES_MIN || bytes > 64 * KIB))
        return error_advise(error_create("cannot copy %zu bytes of stack", bytes),
                            "give --stack-bytes a size from %d to 64K", STACK_BYTES_MIN);
    return NULL;
}

static struct error *open_source(const struct live_request *request, struct source **ret)
{
    const struct permissions *permissions = request->permissions;
    struct kernel_offer offer;
    int number = attr_probe(request->counter, &offer);
    if (number)
        return refusal_of_perf(permissions, request->counter, number);
    if (permissions->max_sample_rate > 0 && request->options->hz > permissions->max_sample_rate)
        return refusal_of_rate(permissions, request->options->hz);
    return sampler_open(request, offer, ret);
}

struct error *live_open(const struct live_options *options, struct source **ret)
{
    // The kernel copies whole words, and "64K" means the most that it can.
    struct live_options rounded = *options;
    rounded.stack_bytes = MIN(options->stack_bytes / 8 * 8, STACK_BYTES_MAX);
    struct permissions permissions = permissions_read();
    SCOPED(targets_deinit) struct targets targets = { 0 };
    struct live_request request = { &rounded, NULL, &permissions, &targets };
    struct error *error;
    if ((error = check_options(options)) ||
        (error = counter_find(options->event, &request.counter)) ||
        (error = targets_init(&targets, options)))
        return error;
    return open_source(&request, ret);
}

void live_resume(struct source *source)
{
    source->ops->resume(source);
}

pid_t live_wait(struct source *source, pid_t child, int *status_ret)
{
    if (source->ops->wait)
        return source->ops->wait(source, child, status_ret);
    return waitpid(child, status_ret, WNOHANG);
}
