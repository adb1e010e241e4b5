#include "cli/push.h"

#include "session/push/pyroscope.h"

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
