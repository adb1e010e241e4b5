#include "cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>

#include "base/alloc.h"
#include "profile/file/output.h"
#include "session/launch.h"

static int fatal_status = EXIT_FAILURE;
static void (*fatal_tidy)(void);
/** The errno of the first write to standard output that failed. */
static int output_error;

static void out_of_memory(void)
{
    if (fatal_tidy)
        fatal_tidy();
    output_remove_temporaries();
    fputs("sps: out of memory\n     Free some, or raise the limit: ulimit -v\n", stderr);
    _exit(fatal_status);
}

/** Or a file would get a closed stream's number, and our messages. A child finds it closed. */
static void reserve_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

void program_start(void)
{
    reserve_closed_streams();
    // Names are UTF-8 whatever the user's locale, so that scripts get the same bytes everywhere.
    setlocale(LC_CTYPE, "C.UTF-8");
    on_out_of_memory(out_of_memory);
}

void program_become_recorder(void)
{
    launch_save_inheritance();
    survive_failed_writes();
}

void program_on_fatal(int status, void (*tidy)(void))
{
    fatal_status = status;
    fatal_tidy = tidy;
}

bool program_flush(void)
{
    if (!output_error && (fflush(stdout) != 0 || ferror(stdout)))
        output_error = errno ?: EIO;
    return !output_error;
}

int program_finish(int status)
{
    // A closed pipe has ended the process by now, unless SIGPIPE is ignored.
    if (program_flush() || output_error == EPIPE)
        return status;
    return fail_with(error_os(output_error, "cannot write to standard output"),
                     status ? status : fatal_status);
}

void program_leave_now(int status)
{
    _exit(program_finish(status));
}

void print_version(void)
{
    puts("sps " SPS_VERSION);
}

int fail_with(struct error *error, int status)
{
    error_print(error);
    return status;
}
