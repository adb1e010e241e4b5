// For tests that change the kernel's settings or watch every process.
#pragma once

#include <signal.h>

#include "tests/support/outputs.h"

/** A group's setup. It fails anywhere but in a guest of ./dev test-vm. */
static inline int require_guest(void **state)
{
    (void)state;
    return exists("/run/host/job") ? 0 : -1;
}

/** Emulation makes each sample, and reading DWARF, many times as dear. */
#define THRIFTY "-F 199 --no-inline"
#define ENOUGH_SAMPLES 20

/** Returns once sampling is on. */
static inline struct job *start_recording(const char *command)
{
    struct job *recorder = job_start("%s", command);
    wait_until(matches(job_errors(recorder), "sps: ready") || !job_is_running(recorder));
    if (!job_is_running(recorder))
        FAIL("%s", job_errors(recorder));
    return recorder;
}

/** Waits until sps.data, which grows twice a second, has enough stacks that match. */
static inline void await_stacks(const char *pattern)
{
    wait_until(folded_count(shell("sleep 0.5; sps report --folded")->out, pattern) >=
               ENOUGH_SAMPLES);
}

/** Returns the folded stacks. */
static inline const char *end_recording(struct job *recorder)
{
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
    return folded_report("");
}

/** Fails unless nearly all stacks that match `among` match `pattern`. */
static inline void assert_nearly_all(const char *folded, const char *among, const char *pattern)
{
    uint64_t right = folded_count(folded, pattern), all = folded_count(folded, among);
    print_message("%ju of %ju stacks match %s\n", (uintmax_t)right, (uintmax_t)all, pattern);
    if (right < ENOUGH_SAMPLES || right * 100 < all * 99)
        FAIL("too few, in:\n%s", folded);
}
