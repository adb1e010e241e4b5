// sps record --repeat, on live programs.
#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

TEST(keeps_the_runs_apart)
{
    shell_ok("gcc -O2 $SRC/two_costs.c -o app");
    shell_ok(RECORD_FAULTS " --repeat 3 -o old -- ./app 2 3");
    const struct job *job = shell(RECORD_FAULTS " --repeat 3 -o new -- ./app 12 3");
    assert_status(job, 0);
    assert_matches(job->err, "^sps: run 2 of 3\nsps: run 3 of 3\nsps: 45 samples.* 3 runs");
    assert_matches(job->err, " 80.0% .* first +app$");
    assert_string_equal(shell_ok("sps report --folded new | grep -c first"), "1\n");
    assert_int_equal(json_number(info_json("new"), "runs"), 3);
    assert_true(json_bool(info_json("new"), "finished"));
    assert_matches(shell_ok("sps diff old new"), " 2,000 +12,000 +\\+500.0% +more +first$");
}

TEST(each_source_can_begin_again_with_wall_time)
{
    static const char *const sources[] = { "perf", "ptrace" };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        shell_ok("sps record --source %s --wall --repeat 3 -- sleep 0.05", sources[i]);
        assert_int_equal(json_number(info_json(""), "processes"), 3);
        assert_true(folded_count(folded_report("--wall"), "") >= 100000);
        assert_matches(shell_ok("sps diff --wall sps.data sps.data"), "^In all, a run: .*unsure$");
    }
}

TEST(each_run_reads_a_file_from_its_start)
{
    write_text("input", "line\n");
    assert_string_equal(shell_ok("sps record --repeat 2 -- cat <input"), "line\nline\n");
}

TEST(goes_on_after_a_failure_and_ends_with_it)
{
    const struct job *job = shell("ulimit -c 0; sps record --repeat 3 -- sh -c 'echo; [ -e once ] "
                                  "|| { : >once; kill -ABRT $$; }'");
    assert_status(job, 128 + SIGABRT);
    assert_string_equal(job->out, "\n\n\n");
    assert_matches(job->err, "The program was killed by SIGABRT in 1 of 3 runs");
}

TEST(a_signal_ends_all_runs)
{
    struct job *job = job_start("exec sps record --repeat 1000 -- sh -c "
                                "'[ -e once ] || { : >once; exit; }; echo up; exec sleep 1000'");
    wait_until(matches(job_output(job), "up"));
    kill(job->pid, SIGTERM);
    assert_status(job_wait(job), 128 + SIGTERM);
    assert_int_equal(json_number(info_json(""), "runs"), 2);
    assert_true(json_bool(info_json(""), "finished"));
}

TEST(keeps_the_earlier_runs_if_one_cannot_begin)
{
    shell_ok("printf '#!/bin/sh\\nrm app' >app && chmod +x app");
    const struct job *job = shell("sps record --repeat 3 -- ./app");
    assert_status(job, 125);
    assert_matches(job->err, "cannot run ./app");
    assert_int_equal(json_number(info_json(""), "runs"), 1);
    assert_matches(shell_ok("sps info"), "^Program +exited with status 0$");
}

TEST(needs_whole_runs_of_a_command)
{
    assert_status(shell("sps record --repeat 2 -p $$"), 2);
    assert_status(shell("sps record --repeat 2 --rotate 1s -- true"), 2);
    assert_status(shell("sps record --repeat 2 -d 1s -- true"), 2);
    assert_status(shell("sps record --repeat 0 -- true"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(keeps_the_runs_apart),
        SCRATCH_TEST(each_source_can_begin_again_with_wall_time),
        SCRATCH_TEST(each_run_reads_a_file_from_its_start),
        SCRATCH_TEST(goes_on_after_a_failure_and_ends_with_it),
        SCRATCH_TEST(a_signal_ends_all_runs),
        SCRATCH_TEST(keeps_the_earlier_runs_if_one_cannot_begin),
        SCRATCH_TEST(needs_whole_runs_of_a_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
