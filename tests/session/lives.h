// Starts and kills tests/programs/service.c under a recorder that looks for it.
#pragma once

#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

static inline void await_word(const struct job *recorder, const char *text)
{
    wait_until(strstr(job_errors(recorder), text) || !job_is_running(recorder));
    if (!job_is_running(recorder))
        FAIL("%s", job_errors(recorder));
}

/** Returns when it has been found, and has made its samples. */
static inline void have_it_serve(const struct job *recorder, const struct job *service)
{
    await_word(recorder, textf("(pid %d) is being recorded", service->pid));
    wait_until(strstr(job_output(service), "up"));
    kill(service->pid, SIGUSR1);
    wait_until(strstr(job_output(service), "done"));
}

static inline void kill_it(const struct job *recorder, struct job *service)
{
    kill(service->pid, SIGKILL);
    job_wait(service);
    await_word(recorder, textf("(pid %d) has ended", service->pid));
}

static inline void stop_recorder(struct job *recorder)
{
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
}

/** The first runs before sps does. `start` is a command that ends in an exec. */
static inline void assert_four_lives(const char *options, const char *start)
{
    struct job *recorder = NULL;
    for (int samples = 1; samples <= 8; samples *= 2) {
        struct job *service = job_start("%s %d", start, samples);
        wait_until(strstr(job_output(service), "up"));
        recorder = recorder ?: job_start("exec " RECORD_FAULTS " --no-inline %s", options);
        have_it_serve(recorder, service);
        kill_it(recorder, service);
    }
    stop_recorder(recorder);
    assert_int_equal(folded_count(folded_report(""), ";main;serve"), 1 + 2 + 4 + 8);
    assert_int_equal(json_number(info_json(""), "processes"), 8);
    const char *markers = shell_ok("sps report --markers");
    // A worker that is slow to die with its parent counts as a life too.
    assert_matches(markers, "^ +[4-8] .*sps:found");
    assert_matches(markers, "^ +[4-8] .*sps:ended");
}
