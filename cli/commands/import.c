// sps import
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "profile/file/reader.h"
#include "session/import/import.h"
#include "session/outputs/sink.h"

/** Flushing this often keeps memory flat, and chunks large enough to compress well. */
#define SAMPLES_PER_FLUSH 65536

struct settings {
    const char *input;
    const char *output;
    bool quiet;
    struct import_options import;
};

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_inode(&first, &second);
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

/** Ctrl-C is how one ends a perf that writes into a pipe, so a pipe is still read to its end. */
static struct error *check_interrupt(const char *input)
{
    struct stat status;
    if (!interrupted ||
        (strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) ||
        !S_ISREG(status.st_mode))
        return NULL;
    return error_create("interrupted; no profile was written");
}

static struct error *convert(const char *input, const struct settings *settings)
{
    SCOPED(free_guard) char *backup = xasprintf("%s.old", settings->output);
    if (is_same_file(input, settings->output) || is_same_file(input, backup))
        return error_advise(
            error_create("%s is both the input and the output, or its backup", input),
            "Name another file with -o.");
    sigaction(
        SIGINT,
        &(struct sigaction){ .sa_handler = on_interrupt, .sa_flags = SA_RESTART | SA_RESETHAND },
        NULL);
    SCOPED(import_guard) struct import *import = NULL;
    SCOPED(sink_deinit) struct sink sink = { 0 };
    struct error *error;
    if ((error = import_open(input, &settings->import, &import)) ||
        (error = sink_open(&sink, settings->output)))
        return error;

    struct profile *profile = import_profile(import);
    while (!import_is_done(import))
        if ((error = check_interrupt(input)) || (error = import_step(import)) ||
            (profile->samples.count >= SAMPLES_PER_FLUSH && !import_is_done(import) &&
             (error = sink_flush(&sink, profile))))
            return error;
    if ((error = sink_flush(&sink, profile)) || (error = sink_commit(&sink)))
        return error;
    if (!settings->quiet)
        sink_print_summary(&sink, profile);
    return NULL;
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
    struct error *error = convert(input, &settings);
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
