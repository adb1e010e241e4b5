#include "session/import/convert.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "session/outputs/sink.h"

/** Flushing this often keeps memory flat, and chunks large enough to compress well. */
#define SAMPLES_PER_FLUSH 65536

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

struct error *import_convert(const char *input, const char *output, bool quiet,
                             const struct import_options *options)
{
    SCOPED(free_guard) char *backup = xasprintf("%s.old", output);
    if (is_same_file(input, output) || is_same_file(input, backup))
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
    if ((error = import_open(input, options, &import)) || (error = sink_open(&sink, output)))
        return error;

    struct profile *profile = import_profile(import);
    while (!import_is_done(import))
        if ((error = check_interrupt(input)) || (error = import_step(import)) ||
            (profile->samples.count >= SAMPLES_PER_FLUSH && !import_is_done(import) &&
             (error = sink_flush(&sink, profile))))
            return error;
    if ((error = sink_flush(&sink, profile)) || (error = sink_commit(&sink)))
        return error;
    if (!quiet)
        sink_print_summary(&sink, profile);
    return NULL;
}
