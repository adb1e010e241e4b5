// sps import
#include <malloc.h>
#include <strings.h>

#include "cli/commands/commands.h"
#include "cli/program.h"
#include "module/debug_search.h"
#include "perf/data/perf_cache.h"
#include "session/import/convert.h"

struct settings {
    const char *input;
    const char *output;
    bool quiet;
    struct text_vector symbols;
    struct import_options import;
};

static struct error *import(struct settings *settings, const char *input)
{
    SCOPED(debug_search_guard) struct debug_search *copies = debug_search_create();
    SCOPED(free_guard) char *cache = perf_cache_folder();
    debug_search_use_perf_cache(copies, cache);
    vector_for_each (path, &settings->symbols) {
        struct error *error = debug_search_add(copies, *path);
        if (error)
            return error;
    }
    struct import_options options = settings->import;
    options.copies = copies;
    return import_convert(input, settings->output, settings->quiet, &options);
}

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
    struct error *error = import(&settings, input);
    vector_deinit(&settings.symbols);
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
    { "event", 'e', "EVENT",
      "take only this event (default: all, and first one that stands for time)", option_text,
      FIELD(import.event) },
    { "symbols", 's', "DIR", "a folder with binaries or debug files, or one file; may be repeated",
      option_list, FIELD(symbols) },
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
        "Unwinds and names what 'perf record' wrote. A program or library that has moved\n"
        "or changed since is found by its build id, in --symbols or in perf's cache.\n"
        "Any other file is read as folded stacks: lines of 'root;caller;leaf COUNT'.\n"
        "Either may be gzipped.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps import perf.data -o app.data", "convert a recording" },
            { "perf record --call-graph dwarf,65528 -o - ./app | sps import -",
              "with no file in between" },
            { "sps import --symbols build/ server.data", "one from another machine" },
            { "sps import stacks.folded && sps report --tree", "browse another profiler's stacks" },
            { 0 },
        },
    .run = run,
};
