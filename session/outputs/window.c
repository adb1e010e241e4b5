#include "session/outputs/window.h"

#include "base/alloc.h"
#include "session/outputs/excerpt_files.h"

struct window_output {
    struct session_output output;
    struct keep keep;
    struct flight flight;
    struct excerpt_files files;
};

static void write_dump(void *context, const struct excerpt_request *request,
                       struct profile *profile)
{
    (void)request;
    struct window_output *window = context;
    window->output.has_failed |= !excerpt_files_add(&window->files, profile);
    profile_destroy(profile);
}

static struct error *begin(struct session_output *output)
{
    struct window_output *window = (struct window_output *)output;
    flight_init(&window->flight, output->session,
                (struct flight_options){
                    .keep = window->keep, .on_excerpt = write_dump, .context = window });
    return NULL;
}

static struct error *update(struct session_output *output)
{
    flight_update(&((struct window_output *)output)->flight);
    return NULL;
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    if (interrupt == INTERRUPT_DUMP)
        flight_ask(&((struct window_output *)output)->flight,
                   (struct excerpt_request){ .to = session_time(output->session) });
}

static struct error *finish(struct session_output *output, struct error *error)
{
    struct window_output *window = (struct window_output *)output;
    flight_finish(&window->flight);
    uint64_t end = session_profile(output->session)->facts.wall_ns + 1;
    SCOPED(profile_guard) struct profile *last = flight_excerpt(&window->flight, end, 0);
    return error_first(error, excerpt_files_write_last(&window->files, last));
}

static void close_window(struct session_output *output)
{
    excerpt_files_deinit(&((struct window_output *)output)->files);
    flight_deinit(&((struct window_output *)output)->flight);
    free(output);
}

struct error *window_output_create(const char *path, bool quiet, struct keep keep,
                                   struct session_output **ret)
{
    static const struct session_output_ops ops = {
        .begin = begin,
        .update = update,
        .hear = hear,
        .finish = finish,
        .close = close_window,
        .needs_names = true,
    };
    struct window_output *window = xmalloc(sizeof *window);
    *window = (struct window_output){ .output.ops = &ops,
                                      .keep = keep,
                                      .files = { .path = path, .quiet = quiet } };
    return session_output_opened(&window->output, excerpt_files_open(&window->files), ret);
}
