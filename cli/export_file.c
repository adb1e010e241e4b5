#include "cli/export_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

static int stat_or_stream(const char *path, int stream, struct stat *ret)
{
    return strcmp(path, "-") == 0 ? fstat(stream, ret) : stat(path, ret);
}

struct error *export_check_input(const char *path, const char *input)
{
    struct stat to, from;
    if (stat_or_stream(path, STDOUT_FILENO, &to) || stat_or_stream(input, STDIN_FILENO, &from) ||
        !S_ISREG(to.st_mode) || !is_same_inode(&to, &from))
        return NULL;
    return error_advise(error_create("%s is both the input and the output", path),
                        "Name another file with -o.");
}

static int unfinished_folder;
static char unfinished_name[NAME_MAX + 1];

static void remove_and_die(int number)
{
    unlinkat(unfinished_folder, unfinished_name, 0);
    raise(number);
}

static void remove_on_signals(const struct output *output)
{
    static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
    unfinished_folder = output->folder;
    snprintf(unfinished_name, sizeof unfinished_name, "%s", output->temporary_name);
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){ .sa_handler = remove_and_die, .sa_flags = SA_RESETHAND };
            sigaction(signals[i], &action, NULL);
        }
    }
}

static ssize_t write_through(void *cookie, const char *bytes, size_t size)
{
    struct export_file *file = cookie;
    file->size += size;
    if (!file->failure && file->gzip)
        file->failure = gzfwrite(bytes, 1, size, file->gzip) == size ? 0 : errno;
    else if (!file->failure)
        file->failure = file_write_all(file->output.fd, bytes, size);
    return file->failure ? 0 : (ssize_t)size;
}

struct error *export_file_open(struct export_file *file, const char *path, bool gzipped)
{
    signal(SIGXFSZ, SIG_IGN);
    struct error *error = output_init(&file->output, path, false);
    // Only bytes are kept off a terminal.
    if (error && !gzipped && isatty(file->output.fd))
        error_destroy(TAKE(error));
    if (error)
        return error;
    if (file->output.temporary_name)
        remove_on_signals(&file->output);
    if (gzipped)
        file->gzip = allocated(gzdopen(dup(file->output.fd), "wb2"));

    static char buffer[64 * KIB];
    file->stream =
        allocated(fopencookie(file, "w", (cookie_io_functions_t){ .write = write_through }));
    setvbuf(file->stream, buffer, _IOFBF, sizeof buffer);
    __fsetlocking(file->stream, FSETLOCKING_BYCALLER);
    return NULL;
}

static void close_streams(struct export_file *file)
{
    if (file->stream)
        fclose(TAKE(file->stream));
    if (file->gzip && gzclose(TAKE(file->gzip)) != Z_OK && !file->failure)
        file->failure = errno;
}

struct error *export_file_commit(struct export_file *file)
{
    close_streams(file);
    if (file->failure && file->failure != EPIPE)
        return error_advise(error_os(file->failure, "cannot write %s", file->output.path),
                            "Make room, or choose another place with -o.");
    return output_commit(&file->output);
}

void export_file_deinit(struct export_file *file)
{
    close_streams(file);
    if (file->output.path)
        output_deinit(&file->output);
    *unfinished_name = '\0';
}
