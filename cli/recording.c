#include "cli/recording.h"

#include <stdio.h>
#include <sys/wait.h>

#include "cli/program.h"
#include "session/launch.h"

static int failure_status(const struct recording *recording)
{
    return recording->session.command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}

/** A launched program's output must not get into the profile. */
static const int *program_streams(const char *path)
{
    static const int output_to_errors[] = { STDIN_FILENO, STDERR_FILENO, STDERR_FILENO };
    bool is_output = path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
    return is_output ? output_to_errors : NULL;
}

static struct error *start(const struct recording *recording, struct interrupts *interrupts,
                           struct session **ret, int *status_ret)
{
    struct session_options options = recording->session;
    options.streams = program_streams(recording->path);
    options.relay = options.command ? &interrupts->relay : NULL;
    return interrupts_init(interrupts, options.command) ?: session_start(&options, ret, status_ret);
}

static int follow(const struct recording *recording, struct session *session,
                  struct interrupts *interrupts)
{
    if (session_notice(session))
        fprintf(stderr, "sps: %s\n", session_notice(session));
    struct error *error =
        loop_run(&(struct loop){ session, recording->outputs, interrupts, recording->quiet });
    bool has_failed = error;
    vector_for_each (output, &recording->outputs)
        has_failed |= (*output)->has_failed;
    if (error)
        error_print(error);
    int status = session_child(session)
                     ? interrupts_await_program(interrupts, session, recording->quiet)
                     : 0;
    return has_failed ? W_EXITCODE(failure_status(recording), 0) : status;
}

int recording_run(struct recording *recording, recording_opener *open_all, void *context)
{
    program_on_fatal(failure_status(recording), NULL);
    SCOPED(interrupts_deinit) struct interrupts interrupts = { .fd = -1 };
    SCOPED(session_guard) struct session *session = NULL;
    int status = 0;
    struct error *error;
    // To open a FIFO is to wait for its reader, and until then a signal must end sps.
    if ((error = open_all(recording, context)) ||
        (error = start(recording, &interrupts, &session, &status)))
        status = W_EXITCODE(fail_with(error, status ?: failure_status(recording)), 0);
    else
        status = follow(recording, session, &interrupts);

    vector_for_each (output, &recording->outputs)
        session_output_destroy(*output);
    vector_deinit(&recording->outputs);
    if (interrupts.is_hurried)
        program_leave_now(launch_end_alike(status));
    return status;
}
