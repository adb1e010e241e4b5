#include "cli/helper.h"

#include "base/units.h"
#include "cli/program.h"
#include "cli/values.h"
#include "session/helper/descendants.h"
#include "session/helper/self.h"

#define DEFAULT_KEEP (30 * NS_PER_SECOND)

static struct error *option_switch(void *field, const char *text)
{
    *(bool *)field = strcmp(text, "1") == 0;
    return *(bool *)field || strcmp(text, "0") == 0 ? NULL
                                                    : error_create("'%s' is neither 0 nor 1", text);
}

static struct error *read_variable(const char *name, option_setter *set, void *field)
{
    const char *text = getenv(name);
    struct error *error = text && *text ? set(field, text) : NULL;
    return error ? error_prefix(error, "%s", name) : NULL;
}

static void serve_from_environment(struct helper *helper)
{
    struct descendants_options options = { .folder = getenv("SPS_PROFILE") ?: "",
                                           .keep.ns = DEFAULT_KEEP,
                                           .hz = SESSION_DEFAULT_HZ };
    struct error *error = read_variable("SPS_PROFILE_KEEP", option_keep, &options.keep);
    error = error ?: read_variable("SPS_PROFILE_HZ", option_count, &options.hz);
    error = error ?: read_variable("SPS_PROFILE_WALL", option_switch, &options.wall);
    serve_descendants(helper, &options, error);
}

int helper_main(char **arguments)
{
    uint64_t owner;
    if (!arguments[0] || !arguments[1] || !parse_count(arguments[1], &owner))
        return fail_with(error_create(HELPER_OPTION " is for libsps alone"), EXIT_USAGE);
    SCOPED(helper_deinit) struct helper helper = { 0 };
    if (!helper_init(&helper, (pid_t)owner))
        return EXIT_FAILURE;
    if (strcmp(arguments[0], HELPER_FLIGHT) == 0)
        serve_from_environment(&helper);
    else
        serve_self(&helper);
    return EXIT_SUCCESS;
}
