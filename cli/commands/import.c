// sps import
#include <malloc.h>
#include <strings.h>

#include "cli/commands/commands.h"
#include "cli/program.h"
#include "session/import/convert.h"

struct settings {
    const char *input;
    const char *output;
    bool quiet;
    struct import_options import;
};

static int run(int argc, char **argv)
{
    struct settings settings = { .output = DEFAULT_PROFILE_PATH };
    char **operands = command_parse(&import_command, argc, argv, &settings);
    const char *input = settings.input || *operands
                            ? command_input(&import_command, settings.input, operands)
                            : "perf.data";
    // It is soon over. Memory that is freed stays, since to fault it in again takes longer.
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    mallopt(M_TOP_PAD, MIB);
    struct error *error = import_convert(input, settings.output, settings.quiet, &settings.import);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

static struct error *option_first_name(void *field, const char *text)
{
    bool is_thread = strcasecmp(text, "thread") == 0;
    if (!is_thread && strcasecmp(text, "function") != 0)
        return error_create("'%s' is neither thread nor function", text);
    *(enum first_name *)field = is_thread ? FIRST_NAME_THREAD : FIRST_NAME_FUNCTION;
    return NULL;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "input", 'i', "FILE", "the file to convert (default: perf.data); - for standard input",
      option_text, FIELD(input) },
    OUTPUT_OPTIONS(FIELD(output), FIELD(quiet)),
    { "event", 'e', "EVENT", "which of several events to take (default: one that stands for time)",
      option_text, FIELD(import.event) },
    { "no-inline", 0, NULL, "read no DWARF: no inlined calls, files or lines", option_flag,
      FIELD(import.no_inline) },
    { "first-name", 0, "thread|function",
      "what folded stacks start with (default: told from the names)", option_first_name,
      FIELD(import.first_name) },
    { 0 },
};

const struct command import_command = {
    .name = "import",
    .summary = "make a profile from a perf.data file or folded stacks",
    .usage = "[OPTION]... [FILE]",
    .description =
        "Unwinds and names what 'perf record' wrote. The programs and libraries that it\n"
        "recorded must still be where they were; one that has changed is not used.\n"
        "Any other file is read as folded stacks: lines of 'root;caller;leaf COUNT'.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps import perf.data -o app.data", "convert a recording" },
            { "perf record --call-graph dwarf,65528 -o - ./app | sps import -",
              "with no file in between" },
            { "sps import stacks.folded && sps report --tree", "browse another profiler's stacks" },
            { 0 },
        },
    .run = run,
};
