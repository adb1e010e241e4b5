// Each mistake gets its cause and the next step, and costs no earlier profile.
#include "tests/support/outputs.h"

/** The message has at most two lines, and no file changes. */
static void assert_refused(const char *command, int status, const char *cause, const char *advice)
{
    shell_ok("echo earlier >sps.data; echo oldest >sps.data.old");
    const char *files = shell_ok("ls");
    const struct job *job = shell("%s", command);
    assert_status(job, status);
    assert_string_equal(job->out, "");
    assert_matches(job->err, cause);
    assert_matches(job->err, advice);
    assert_no_match(job->err, "\n.*\n.");
    assert_string_equal(shell_ok("ls"), files);
    assert_string_equal(shell_ok("cat sps.data sps.data.old"), "earlier\noldest\n");
}

TEST(no_such_command)
{
    shell_drop_privileges();
    assert_refused("sps record -- no-such-program", 127, "no-such-program", "PATH|spell|name");
    assert_refused("sps record -- ./missing", 127, "\\./missing", "\n.");
}

TEST(a_command_that_cannot_run)
{
    shell_ok("echo text >plain; mkdir folder");
    assert_refused("sps record -- ./plain", 126, "plain.*Permission denied", "chmod|execut");
    assert_refused("sps record -- ./folder", 126, "folder", "\n.");
}

TEST(no_such_process)
{
    // Above the kernel's highest pid_max.
    assert_refused("sps record -p 4194305", 1, "4194305", "ps|pgrep|pidof");
    assert_refused("sps record -t 4194305", 1, "4194305", "ps|pgrep|pidof");
}

TEST(a_process_of_another_user)
{
    if (geteuid() != 0)
        skip();
    const struct job *target = job_start("exec sleep 1000");
    shell_drop_privileges();
    assert_refused(textf("sps record -p %d", target->pid), 1, textf("%d", target->pid),
                   "sudo|root");
}

TEST(an_unwritable_output_is_found_before_the_target_starts)
{
    shell_drop_privileges();
    shell_ok("mkdir -m 555 closed");
    assert_refused("sps record -o closed/p -- touch ran", 125, "closed/p.*Permission denied", "-o");
    assert_refused("sps record -o missing/p -- touch ran", 125, "missing/p.*No such file", "-o");
    assert_refused("sps record -o closed -- touch ran", 125, "closed.*directory", "-o");
}

TEST(a_rate_above_the_kernels_limit)
{
    long limit = strtol(read_text("/proc/sys/kernel/perf_event_max_sample_rate"), NULL, 10);
    assert_refused(textf("sps record -F %ld -- touch ran", limit + 1), 125,
                   "perf_event_max_sample_rate", "-F");
}

TEST(wrong_usage)
{
    assert_refused("sps record", 2, "command|COMMAND", "--help");
    assert_refused("sps record -F 0 -- touch ran", 2, "-F|--freq", "\n.");
    assert_refused("sps record -e page-faults -c 0 -- touch ran", 2, "-c|--every", "\n.");
    assert_refused("sps record -e page-faults -c 9 -F 9 -- touch ran", 2, "-c and -F", "--help");
    assert_refused("sps record -c 9 -- touch ran", 2, "-e page-faults", "--help");
    assert_refused("sps record -d soon -- touch ran", 2, "soon", "like 500ms");
    assert_refused("sps record -p x", 2, "x", "\n.");
    assert_refused("sps record -p $$ -- touch ran", 2, "-p", "--help");
    assert_refused("sps record --no-such-option -- touch ran", 2, "no-such-option", "--help");
}

TEST(a_file_that_is_not_a_profile)
{
    shell_ok("printf 'PERFILE2%%100s' >perf.data; touch empty");
    assert_refused("sps report", 1, "sps.data is not an sps profile", "sps record");
    assert_refused("sps info empty", 1, "empty is empty", "sps record");
    assert_refused("sps report -i perf.data", 1, "perf.data", "sps import");
    assert_refused("sps report --tree missing", 1, "missing: No such file", "sps record");
}

TEST(a_profile_with_no_samples)
{
    const struct job *recording = shell("sps record -F 1 -- true");
    assert_status(recording, 0);
    assert_matches(recording->err, "[Nn]o samples");
    assert_int_equal(json_number(info_json(""), "samples"), 0);
    const struct job *report = shell("sps report --tree");
    assert_matches(report->err, "[Nn]o samples");
    assert_matches(report->err, "-F|longer|--wall");
    assert_string_equal(shell("sps report --folded")->out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_such_command),
        SCRATCH_TEST(a_command_that_cannot_run),
        SCRATCH_TEST(no_such_process),
        SCRATCH_TEST(a_process_of_another_user),
        SCRATCH_TEST(an_unwritable_output_is_found_before_the_target_starts),
        SCRATCH_TEST(a_rate_above_the_kernels_limit),
        SCRATCH_TEST(wrong_usage),
        SCRATCH_TEST(a_file_that_is_not_a_profile),
        SCRATCH_TEST(a_profile_with_no_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
