// sps merge
#include "profile/merge/merge.h"
#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/program.h"
#include "profile/file/writer.h"
#include "profile/query/quality.h"

struct settings {
    const char *output;
    bool quiet;
};

static void print_outcome(const struct profile *profile, const char *path)
{
    SCOPED(sample_counts_deinit) struct sample_counts counts = count_samples(profile, MAIN_MEASURE);
    SCOPED(free_guard) char *samples = describe_samples(profile, &counts);
    text_print_line(stderr, "sps: wrote %s: %s", path, samples);
}

static struct error *merge(const struct text_vector *inputs, const struct settings *settings)
{
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    SCOPED(profile_guard) struct profile *profile = NULL;
    struct error *error;
    if ((error = profile_load_all(inputs, &profile)))
        return error;
    if ((error = profile_writer_create(settings->output, &writer)) ||
        (error = profile_writer_flush(writer, profile)) || (error = profile_writer_commit(writer)))
        return error;
    input_warn_if_unfinished(input_name(inputs), profile);
    if (!settings->quiet)
        print_outcome(profile, profile_writer_output(writer)->path);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct settings settings = { 0 };
    char **operands = command_parse(&merge_command, argc, argv, &settings);
    if (!*operands)
        command_misused(&merge_command, error_create("name the profiles to merge"));
    if (!settings.output)
        command_misused(&merge_command, error_create("name the file to write with -o"));
    SCOPED(vector_guard) struct text_vector inputs = { 0 };
    input_add_operands(&inputs, operands);
    struct error *error = merge(&inputs, &settings);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

static const struct option_spec options[] = {
    { "output", 'o', "OUT", "the profile to write; an earlier one becomes OUT.old", option_text,
      offsetof(struct settings, output) },
    { "quiet", 'q', NULL, "print nothing but errors", option_flag,
      offsetof(struct settings, quiet) },
    { 0 },
};

const struct command merge_command = {
    .name = "merge",
    .summary = "make one profile of several",
    .usage = "[OPTION]... -o OUT FILE...",
    .description =
        "Adds up profiles, each at its clock time. The periods of one recording join up.\n"
        "Recordings of the same command stay apart as runs, as after record --repeat.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps merge -o hour.sps sps.data.[0-9]*", "join the periods of record --rotate" },
            { "sps merge -o old.sps old-*.sps", "make one side of a diff from separate runs" },
            { 0 },
        },
    .run = run,
};
