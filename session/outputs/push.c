#include "session/outputs/push.h"

#include "base/clock.h"
#include "base/units.h"
#include "session/message.h"
#include "session/push/pusher.h"
#include "session/push/pyroscope.h"
#include "source/system/procfs.h"

#define DEFAULT_SPOOL (32 * MIB)
#define DEFAULT_PATIENCE (10 * NS_PER_SECOND)

struct push {
    struct session_output output;
    const struct push_settings *settings;
    bool quiet;
    struct credentials credentials;
    char *series;
    struct pusher *pusher;
};

static char *program_name(const struct session_options *target)
{
    if (target->whole_machine)
        return xstrdup("machine");
    if (target->service)
        return xstrdup(target->service->title);
    if (target->command)
        return xstrdup(basename(target->command[0]));
    SCOPED(free_guard) char *name = procfs_text(target->ids[0], "comm");
    return name ? xstrndup(name, strcspn(name, "\n")) : xstrdup("");
}

static void take_period(struct session_output *output, struct profile *period)
{
    pusher_add(((struct push *)output)->pusher, period);
}

static void send_the_rest(struct push *push)
{
    static const char *const causes[PUSH_FATE_COUNT] = {
        [PUSH_REFUSED] = "refused by the server",
        [PUSH_CROWDED_OUT] = "for lack of room in the spool",
        [PUSH_TOO_OLD] = "older than the hour that the server takes",
        [PUSH_UNSENT] = "unsent at the end",
    };
    struct push_counts counts =
        pusher_finish(push->pusher, push->settings->patience_ns ?: DEFAULT_PATIENCE);
    uint64_t sent = counts.by_fate[PUSH_SENT];
    SCOPED(free_guard) char *drops = xstrdup("");
    for (enum push_fate fate = PUSH_SENT + 1; fate < PUSH_FATE_COUNT; fate++)
        if (counts.by_fate[fate])
            text_append(&drops, ", ", "%s %s", format_count(counts.by_fate[fate]).text,
                        causes[fate]);
    if (*drops || !push->quiet)
        text_print_line(stderr, "sps: pushed %s period%s of %s to %s; dropped %s",
                        format_count(sent).text, plural(sent), push->series, push->settings->url,
                        *drops ? drops : "none");
}

static void close_push(struct session_output *output)
{
    struct push *push = (struct push *)output;
    if (output->session)
        send_the_rest(push);
    pusher_destroy(push->pusher);
    credentials_deinit(&push->credentials);
    free(push->series);
    free(push);
}

struct error *push_output_create(const struct push_settings *settings, bool quiet,
                                 const struct session_options *target, uint64_t period_ns,
                                 struct session_output **ret)
{
    static const struct session_output_ops ops = { .close = close_push,
                                                   .take_period = take_period };
    SCOPED(free_guard) char *program = program_name(target);
    struct push *push = xmalloc(sizeof *push);
    *push =
        (struct push){ .output.ops = &ops,
                       .settings = settings,
                       .quiet = quiet,
                       .series = pyroscope_series(settings->service ?: program, &settings->tags) };
    struct push_options options = {
        .url = settings->url,
        .series = push->series,
        .credentials = &push->credentials,
        .period_ns = period_ns,
        .spool_bytes = settings->spool_bytes ?: DEFAULT_SPOOL,
        .with_arguments = settings->with_arguments,
        .warn = error_print,
    };
    struct error *error = credentials_load(&push->credentials, settings->credentials_path)
                              ?: pusher_create(&options, &push->pusher);
    return session_output_opened(&push->output, error, ret);
}
