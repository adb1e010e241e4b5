// A launched program runs as it would without sps.
#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

/** `command` prints the same under sps as alone. `setting` comes before both. */
static void assert_unchanged(const char *setting, const char *command)
{
    const char *alone = shell_ok("%s %s", setting, command);
    assert_true(*alone);
    assert_string_equal(shell_ok("%s sps record -q -- %s", setting, command), alone);
}

TEST(streams_are_the_targets)
{
    const struct job *job = shell("echo in | sps record -q -- sh -c 'cat; echo err >&2'");
    assert_status(job, 0);
    assert_string_equal(job->out, "in\n");
    assert_string_equal(job->err, "err\n");
    assert_string_equal(shell_ok("sps record -- echo out"), "out\n");
}

TEST(arguments_and_environment_are_kept)
{
    assert_unchanged("", "printf '[%s]' '' 'a b' -o -- --help");
    assert_unchanged("A='x y' EMPTY=", "env");
    assert_string_equal(shell_ok("sps record -q echo -d"), "-d\n");
}

TEST(signal_mask_and_dispositions_are_kept)
{
    const char *command = "grep -E '^(SigBlk|SigIgn|Umask|Cpus_allowed)' /proc/self/status";
    assert_unchanged("", command);
    assert_unchanged("umask 027; env --block-signal=USR1,TERM --ignore-signal=HUP,INT,PIPE,CHLD",
                     command);
}

TEST(limits_and_priority_are_kept)
{
    shell_drop_privileges();
    assert_unchanged("ulimit -Sn 100; ulimit -Sl 64;", "grep -E 'files|locked' /proc/self/limits");
    assert_unchanged("nice -n 3", "nice");
}

TEST(descriptors_are_kept_and_none_is_added)
{
    assert_unchanged("", "ls /proc/self/fd");
    assert_unchanged("exec 7</dev/null;", "ls /proc/self/fd");
    assert_unchanged("exec <&-;", "ls /proc/self/fd");
}

TEST(closed_streams_do_not_lead_into_the_profile)
{
    shell_ok("sps record -- sh -c 'echo out; echo err >&2; true' >&- 2>&-");
    assert_true(json_bool(info_json(""), "finished"));
}

TEST(the_exit_status_is_the_targets)
{
    assert_status(shell("sps record -- sh -c 'exit 42'"), 42);
    assert_status(shell("env --ignore-signal=CHLD sps record -- sh -c 'exit 43'"), 43);
    assert_status(shell("sps record -- sh -c 'kill -SEGV $$'"), 128 + SIGSEGV);
    assert_true(json_bool(info_json(""), "finished"));
}

TEST(a_full_disk_does_not_end_the_target)
{
    if (getenv("GCOV_PREFIX")) // gcov writes before the exec, so the limit would end the target
        skip();
    shell_ok("gcc -O2 $SRC/chain.c -o app");
    const struct job *job = shell(
        "(ulimit -f 1; sps record -- sh -c './app; ./app; ./app; touch done'; echo $?) 2>&1 | cat");
    assert_matches(job->out, "cannot write sps.data");
    assert_matches(job->out, "^125$");
    wait_until(exists("done"));
    assert_false(json_bool(info_json(""), "finished"));
}

TEST(an_earlier_profile_is_kept_as_old)
{
    shell_ok("sps record -- echo first; sps record -- echo second");
    assert_matches(shell_ok("sps info sps.data.old"), "echo first");
    assert_matches(shell_ok("sps info"), "echo second");
    assert_string_equal(shell_ok("stat -c '%%a %%n' *"), "600 sps.data\n600 sps.data.old\n");
}

TEST(the_summary_names_the_hot_function)
{
    shell_ok("gcc -O2 $SRC/chain.c -o app");
    const struct job *job = shell("sps record -F 499 -o p -- ./app");
    assert_matches(job->err, "burn");
    yajl_val info = info_json("p");
    assert_int_equal(json_number(info, "hz"), 499);
    assert_int_equal(json_number(info, "format_version"), 2);
    assert_true(json_number(info, "samples") <= 499 * json_number(info, "cpu_seconds") + 5);
    assert_matches(shell_ok("sps report --tree p"), "main");
}

TEST(a_small_copy_is_never_passed_off_as_complete)
{
    shell_ok("gcc -O2 -DBY_FAULTS -DLASTING $SRC/deep.c -o app && " RECORD_FAULTS
             " --stack-bytes 4k -- ./app 30");
    assert_int_equal(kinds_count(info_json(""), "joined+truncated"), 2 * SAMPLES_A_SPIN);
    assert_stack_at(folded_report(""), "",
                    "^app;(\\[truncated](;descend)+|_start;.*main(;descend){31})(;burn)?$");
}

TEST(the_profilers_own_work_is_marked)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/chain.c -o app && mkfifo gate");
    struct job *recorder = job_start("exec " RECORD_FAULTS " -- sh -c './app; read _ <gate'");
    await_samples(recorder, "", "burn", 1);
    shell_ok("echo >gate");
    assert_status(job_wait(recorder), 0);
    const char *markers = shell_ok("sps report --markers");
    const char *names[] = { "open", "ready", "module", "cfi", "symbols", "flush" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_matches(markers, textf("sps:%s", names[i]));
}

TEST(a_profile_on_standard_output_holds_none_of_the_programs_text)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/chain.c -o app");
    const struct job *job =
        shell(RECORD_FAULTS " -q -o - -- sh -c 'echo hello; ./app' | cat >sps.data");
    assert_string_equal(job->err, "hello\n");
    assert_stack_at(folded_report(""), "", "main;outer;inner;burn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_profile_on_standard_output_holds_none_of_the_programs_text),
        SCRATCH_TEST(streams_are_the_targets),
        SCRATCH_TEST(arguments_and_environment_are_kept),
        SCRATCH_TEST(signal_mask_and_dispositions_are_kept),
        SCRATCH_TEST(limits_and_priority_are_kept),
        SCRATCH_TEST(descriptors_are_kept_and_none_is_added),
        SCRATCH_TEST(closed_streams_do_not_lead_into_the_profile),
        SCRATCH_TEST(the_exit_status_is_the_targets),
        SCRATCH_TEST(a_full_disk_does_not_end_the_target),
        SCRATCH_TEST(an_earlier_profile_is_kept_as_old),
        SCRATCH_TEST(the_summary_names_the_hot_function),
        SCRATCH_TEST(a_small_copy_is_never_passed_off_as_complete),
        SCRATCH_TEST(the_profilers_own_work_is_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
