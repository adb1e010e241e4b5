#include "session/outputs/rotation.h"

#include "base/alloc.h"
#include "session/outputs/excerpt_files.h"
#include "session/outputs/file.h"
#include "session/outputs/flight.h"

struct rotation {
    struct session_output output;
    struct rotation_options options;
    struct flight flight;
    struct excerpt_files files;
    uint64_t next_flush;
};

static void end_period(void *context, const struct excerpt_request *request, struct profile *period)
{
    struct rotation *rotation = context;
    struct session_output *next = rotation->options.next;
    rotation->next_flush = request->to + FLUSH_INTERVAL;
    if (rotation->files.path)
        rotation->output.has_failed |= !excerpt_files_add(&rotation->files, period);
    if (next)
        next->ops->take_period(next, period);
    else
        profile_destroy(period);
}

static struct error *begin(struct session_output *output)
{
    struct rotation *rotation = (struct rotation *)output;
    flight_init(&rotation->flight, output->session,
                (struct flight_options){ .period_ns = rotation->options.period_ns,
                                         .on_excerpt = end_period,
                                         .context = rotation });
    return NULL;
}

static struct error *update(struct session_output *output)
{
    struct rotation *rotation = (struct rotation *)output;
    flight_update(&rotation->flight);
    // The period under way is on disk too, in case sps is killed. A short one never gets there.
    if (rotation->files.path && take_turn_to_flush(output->session, &rotation->next_flush)) {
        bool is_new;
        struct profile *draft = flight_draft(&rotation->flight, &is_new);
        excerpt_files_flush_draft(&rotation->files, draft, is_new);
    }
    excerpt_files_drop_spent_draft(&rotation->files);
    return NULL;
}

static void watch(struct session_output *output, struct wakeups *wakeups)
{
    flight_watch(&((struct rotation *)output)->flight, wakeups);
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    if (interrupt == INTERRUPT_DUMP && session_profile(output->session)->facts.ready)
        flight_ask(&((struct rotation *)output)->flight,
                   (struct excerpt_request){ .to = session_time(output->session) });
}

static struct error *finish(struct session_output *output, struct error *error)
{
    struct rotation *rotation = (struct rotation *)output;
    flight_finish(&rotation->flight);
    excerpt_files_drop_spent_draft(&rotation->files);
    return error;
}

static void close_rotation(struct session_output *output)
{
    struct rotation *rotation = (struct rotation *)output;
    flight_deinit(&rotation->flight);
    excerpt_files_deinit(&rotation->files);
    free(output);
}

struct error *rotation_output_create(struct rotation_options options, struct session_output **ret)
{
    static const struct session_output_ops ops = {
        .begin = begin,
        .update = update,
        .watch = watch,
        .hear = hear,
        .finish = finish,
        .close = close_rotation,
        .needs_names = true,
    };
    struct rotation *rotation = xmalloc(sizeof *rotation);
    *rotation = (struct rotation){
        .output.ops = &ops,
        .options = options,
        .files = { .path = options.path, .quiet = options.quiet, .kept.keep = options.retain },
        .next_flush = FLUSH_INTERVAL,
    };
    struct error *error = options.path ? excerpt_files_open(&rotation->files) : NULL;
    return session_output_opened(&rotation->output, error, ret);
}
