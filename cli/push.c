#include "cli/push.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/commands/export.h"
#include "cli/program.h"
#include "session/push/pyroscope.h"
#include "source/system/procfs.h"

#define DEFAULT_SPOOL (32 * MIB)
#define DEFAULT_PATIENCE (10 * NS_PER_SECOND)

static struct error *option_service(void *field, const char *text)
{
    return pyroscope_check_service(text) ?: option_text(field, text);
}

static struct error *option_tag(void *tags, const char *text)
{
    return pyroscope_check_tag(tags, text) ?: option_list(tags, text);
}

#define FIELD(name) offsetof(struct push_settings, name)

const struct option_spec push_options[] = {
    { "push", 0, "URL", "send each period to this Pyroscope server; files are written only with -o",
      option_text, FIELD(url) },
    { "service", 0, "NAME", "the service that they belong to (default: the program's name)",
      option_service, FIELD(service) },
    { "label", 0, "KEY=VALUE", "give them this label; may be repeated", option_tag, FIELD(tags) },
    { "credentials", 0, "FILE",
      "lines that set SPS_PUSH_USER and SPS_PUSH_PASSWORD or SPS_PUSH_TOKEN, and SPS_PUSH_TENANT; "
      "the environment may set them too",
      option_text, FIELD(credentials_path) },
    { "spool", 0, "SIZE", "the memory for periods that wait for the server (default: 32M)",
      option_size, FIELD(spool_bytes) },
    { "push-wait", 0, "DURATION", "how long to go on sending at the end (default: 10s)",
      option_period, FIELD(patience_ns) },
    WITH_ARGUMENTS_OPTION(FIELD(with_arguments)),
    { 0 },
};

struct error *push_settings_check(const struct push_settings *settings)
{
    if (!settings->url &&
        (settings->service || settings->tags.count || settings->credentials_path ||
         settings->spool_bytes || settings->patience_ns || settings->with_arguments))
        return error_create("--service, --label, --credentials, --spool, --push-wait and "
                            "--with-arguments need --push");
    return NULL;
}

static char *program_name(const struct session_options *target)
{
    if (target->whole_machine)
        return xstrdup("machine");
    if (target->command)
        return xstrdup(basename(target->command[0]));
    SCOPED(free_guard) char *name = procfs_text(target->ids[0], "comm");
    return name ? xstrndup(name, strcspn(name, "\n")) : xstrdup("");
}

struct error *push_open(struct push *push, const struct push_settings *settings,
                        const struct session_options *target, uint64_t period_ns)
{
    push->settings = settings;
    SCOPED(free_guard) char *program = program_name(target);
    push->series = pyroscope_series(settings->service ?: program, &settings->tags);
    return credentials_load(&push->credentials, settings->credentials_path)
               ?: pusher_create(
                      &(struct push_options){ .url = settings->url,
                                              .series = push->series,
                                              .credentials = &push->credentials,
                                              .period_ns = period_ns,
                                              .spool_bytes = settings->spool_bytes ?: DEFAULT_SPOOL,
                                              .with_arguments = settings->with_arguments,
                                              .warn = error_print },
                      &push->pusher);
}

void push_finish(struct push *push, bool quiet)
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
    if (*drops || !quiet)
        text_print_line(stderr, "sps: pushed %s period%s of %s to %s; dropped %s",
                        format_count(sent).text, plural(sent), push->series, push->settings->url,
                        *drops ? drops : "none");
}

void push_deinit(struct push *push)
{
    pusher_destroy(push->pusher);
    credentials_deinit(&push->credentials);
    free(push->series);
}
