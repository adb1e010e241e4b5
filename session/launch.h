// Starts the program to be profiled, as a shell would have, but holds it until sampling is set up.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/** The statuses that shells give. */
enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_KILLED_BY = 128,
};

struct launch {
    pid_t pid;
    /** To the child while it is held; then -1. */
    int socket;
};

bool signal_is_ignored(int number);
/** Notes what a child is to inherit: the signal mask, ignored signals and limits as they are now.
 */
void launch_save_inheritance(void);
/** Lifts this process's limits on descriptors and locked memory as far as they go. */
void launch_raise_own_limits(void);
/** From now on a write to a pipe with no reader, or past `ulimit -f`, only fails. */
void survive_failed_writes(void);

/** Forks. `streams` are three descriptors for the child's standard streams, or NULL. */
MUST_CHECK struct error *launch_hold(char *const *command, const int *streams, struct launch *ret);
/** Lets the child exec. If it can't, it exits with `status_ret`. */
MUST_CHECK struct error *launch_release(struct launch *launch, const char *program,
                                        int *status_ret);
/** Ends and reaps a child that never ran its program. */
void launch_cancel(struct launch *launch);

/** A status from waitpid() as a shell reports it. */
int shell_status(int wait_status);
/**
 * If that status tells of a signal, dies of it too, but dumps no core: a shell stops its script
 * only for a real death by Ctrl-C. Else returns the status to exit with.
 */
int launch_end_alike(int wait_status);
