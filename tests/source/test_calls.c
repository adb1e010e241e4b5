// Each system call that blocks or moves much data gives what it gives alone, under each source.
#include "tests/source/observer.h"

#define EACH_CALL HELPER_DIR "/each_call"

static void run_under_each_source(const char *arguments)
{
    const char *recorders[] = { "", "sps record -q --source perf --",
                                "sps record -q --source ptrace --" };
    for (size_t i = 0; i < ARRAY_SIZE(recorders); i++) {
        const struct job *job = shell("%s '%s' %s 40", recorders[i], EACH_CALL, arguments);
        assert_no_match(job->err, "each_call");
        assert_status(job, 0);
        if (*recorders[i]) // a source that never stops a thread would pass too
            assert_matches(shell_ok("sps report --folded"), ";burn[; .]");
    }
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
