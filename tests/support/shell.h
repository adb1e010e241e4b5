// Runs shell commands as a user would type them, in a SCRATCH_TEST. In a command, `sps` and
// `sps-top` are the built programs, $SRC is tests/programs, and standard input is /dev/null.
//
//     shell_ok("gcc -O2 $SRC/chain.c -o app");
//     const struct job *job = shell("sps record -- ./app");
//     assert_status(job, 0);
//     assert_matches(job->err, "samples");
//
// A sanitizer's report on a job's standard error fails the test.
#pragma once

#include <sys/types.h>

#include "tests/support/scratch.h"

/** It leads a session of its own, whose process group is killed when the test ends. */
struct job {
    const char *command;
    /** The shell's; start a command with `exec` to make it the program's. */
    pid_t pid;
    /** Set by job_wait(). The status is 128 + the signal for a job that was killed. */
    int status;
    const char *out;
    const char *err;

    // Private.
    int out_fd;
    int err_fd;
};

/** Runs a command to its end. */
const struct job *shell(const char *format, ...) PRINTF_LIKE(1, 2);
/** Also fails unless its status is 0. Returns its standard output. */
const char *shell_ok(const char *format, ...) PRINTF_LIKE(1, 2);

struct job *job_start(const char *format, ...) PRINTF_LIKE(1, 2);
const struct job *job_wait(struct job *job);
bool job_is_running(const struct job *job);
/** What the job has written so far. */
const char *job_output(const struct job *job);
const char *job_errors(const struct job *job);

/**
 * Where the tests run as root, this test's later commands run as `nobody`, who then owns its
 * folder. $SRC may be closed to that user: build programs first.
 */
void shell_drop_privileges(void);
/** Likewise, as a user who shares the allowance of locked memory with no other test. */
void shell_become_new_user(void);

#define assert_status(job, wanted) check_status(job, wanted, __FILE__, __LINE__)
void check_status(const struct job *job, int wanted, const char *file, int line);

/** Polls `condition`, and fails once even a loaded machine has had time enough. */
#define wait_until(condition)                                                                      \
    for (uint64_t deadline_ = 0; !(condition);)                                                    \
    pause_until(&deadline_, #condition, __FILE__, __LINE__)
void pause_until(uint64_t *deadline, const char *what, const char *file, int line);

/** Waits until the process has used this much more, which takes longer on a loaded machine. */
void await_cpu_time(pid_t pid, uint64_t ms);
