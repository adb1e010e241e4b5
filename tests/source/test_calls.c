// Each system call that blocks or moves much data gives what it gives alone, under each source.
#include "tests/source/observer.h"
#include "tests/support/outputs.h"

#define EACH_CALL HELPER_DIR "/each_call"

static struct job *start(const char *recorder, const char *arguments)
{
    return job_start("%s '%s' %s 40", recorder, EACH_CALL, arguments);
}

static void assert_undisturbed(struct job *job)
{
    assert_no_match(job_wait(job)->err, "each_call");
    assert_status(job, 0);
}

static void run_under(const char *source, const char *arguments)
{
    shell_ok("rm -f sps.data; touch hold");
    struct job *recorder = start(textf("sps record -q --source %s --", source), arguments);
    await_samples(recorder, "", ";burn", 1); // a source that never stops a thread would pass too
    shell_ok("rm hold");
    assert_undisturbed(recorder);
}

static void run_under_each_source(const char *arguments)
{
    struct job *alone = start("", arguments);
    run_under("perf", arguments);
    assert_undisturbed(alone);
    run_under("ptrace", arguments);
}

TEST(in_the_thread_that_is_sampled)
{
    run_under_each_source("alone calm");
}

TEST(in_the_thread_that_is_sampled_while_ignored_signals_come)
{
    run_under_each_source("alone signals");
}

TEST(in_a_thread_beside_it)
{
    run_under_each_source("beside calm");
}

TEST(in_a_thread_beside_it_while_ignored_signals_come)
{
    run_under_each_source("beside signals");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(in_the_thread_that_is_sampled),
        SCRATCH_TEST(in_the_thread_that_is_sampled_while_ignored_signals_come),
        SCRATCH_TEST(in_a_thread_beside_it),
        SCRATCH_TEST(in_a_thread_beside_it_while_ignored_signals_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
