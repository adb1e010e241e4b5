// sps info
#include "report/info.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "profile/file/reader.h"

struct settings {
    const char *input;
    bool json;
};

static int run(int argc, char **argv)
{
    struct settings settings = { 0 };
    char **operands = command_parse(&info_command, argc, argv, &settings);
    SCOPED(profile_guard) struct profile *profile = NULL;
    unsigned version;
    struct error *error =
        profile_load(command_input(&info_command, settings.input, operands), &profile, &version);
    if (error)
        return fail_with(error, EXIT_FAILURE);
    (settings.json ? report_info_json : report_info)(stdout, profile, version);
    return EXIT_SUCCESS;
}

static const struct option_spec options[] = {
    INPUT_OPTION(offsetof(struct settings, input)),
    { "json", 0, NULL, "print JSON, for scripts", option_flag, offsetof(struct settings, json) },
    { 0 },
};

const struct command info_command = {
    .name = "info",
    .summary = "say what was recorded, and how far to trust it",
    .usage = "[OPTION]... [FILE]",
    .description = "Says what a profile holds, how its stacks were obtained, what was lost, and\n"
                   "what the recording cost.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps info", "describe sps.data" },
            { "sps info --json run.sps | jq .lost_samples", "check a recording from a script" },
            { 0 },
        },
    .run = run,
};
