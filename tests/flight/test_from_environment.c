// SPS_PROFILE, with libsps preloaded into a program that knows nothing of it.
#include <signal.h>

#include "tests/flight/helpers.h"

#define PROFILED "env SPS_PROFILE=out LD_PRELOAD=libsps.so.0"

static void prepare(void)
{
    copy_programs();
    shell_drop_privileges();
}

static const char *file_of(pid_t pid)
{
    return textf("out/profile_%d.sps", pid);
}

static void assert_has_early_work(pid_t pid)
{
    assert_true(folded_count(folded_report(file_of(pid)), "^fate;_start;.*;main;early_work;") > 0);
    assert_true(json_bool(info_json(file_of(pid)), "finished"));
}

TEST(the_file_is_there_when_the_program_has_exited_or_crashed)
{
    prepare();
    const struct {
        const char *prefix;
        const char *fate;
        int status;
    } ends[] = { { "", "exit", 0 },
                 { "", "fault", 128 + SIGSEGV },
                 { STRETCHED "./refuse perf", "exit", 0 },
                 { STRETCHED "./refuse perf", "abort", 128 + SIGABRT } };
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        const struct job *job =
            shell("ulimit -c 0; exec %s " PROFILED " ./fate %s", ends[i].prefix, ends[i].fate);
        assert_true(exists(file_of(job->pid)));
        assert_status(job, ends[i].status);
        assert_string_equal(job->err, "");
        assert_helper_ends_well(job->pid);
        assert_has_early_work(job->pid);
        assert_int_equal(
            matches(shell_ok("sps report --markers %s", file_of(job->pid)), "sps:crash"),
            ends[i].status != 0);
    }
}

TEST(an_end_with_no_last_words_leaves_a_file_too)
{
    prepare();
    const char *const fates[] = { "_exit", "kill", "overflow" };
    for (size_t i = 0; i < ARRAY_SIZE(fates); i++) {
        const struct job *job =
            shell("ulimit -c 0; ulimit -s 1024; exec " PROFILED " ./fate %s", fates[i]);
        assert_helper_ends_well(job->pid);
        assert_has_early_work(job->pid);
    }
}

TEST(linux_4_18_has_all_the_calls_that_are_needed)
{
    prepare();
    const char *const fates[] = { "exit", "kill" };
    for (size_t i = 0; i < ARRAY_SIZE(fates); i++) {
        const struct job *job = shell("exec ./refuse newer " PROFILED " ./fate %s", fates[i]);
        assert_helper_ends_well(job->pid);
        assert_has_early_work(job->pid);
    }
}

TEST(each_process_of_a_family_has_its_own_file)
{
    prepare();
    const char *const prefixes[] = { "", STRETCHED "./refuse perf" };
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        const struct job *job =
            shell("rm -rf out; exec %s " PROFILED " ./fate family", prefixes[i]);
        assert_status(job, 0);
        assert_string_equal(job->err, "");
        assert_helper_ends_well(job->pid);
        assert_string_equal(shell_ok("ls out | wc -l"), "3\n");
        assert_likely_share(folded_report(file_of(job->pid)), "early_work|late_work", 0.995, 1);
        assert_no_match(folded_report(file_of(job->pid)), "child_work");
        assert_likely_share(folded_report(file_of(pid_in_line(job->out, 1))), "child_work", 0.98,
                            1);
        const char *executed = file_of(pid_in_line(job->out, 2));
        assert_likely_share(folded_report(executed), "early_work", 0.96, 1);
        assert_matches(shell_ok("sps info %s", executed), "Target +./fate exit");
        assert_int_equal(json_number(info_json(executed), "processes"), 1);
    }
}

static struct job *start_and_signal(const char *settings, const char *fate, int number)
{
    struct job *job = job_start("rm -f stop; exec " PROFILED " %s ./fate %s", settings, fate);
    wait_until(*job_output(job));
    kill(job->pid, number);
    return job;
}

static void stop(struct job *job)
{
    write_text("stop", "");
    assert_status(job_wait(job), 0);
    assert_helper_ends_well(job->pid);
}

TEST(a_signal_writes_a_dump_which_the_exit_does_not_destroy)
{
    prepare();
    struct job *job = start_and_signal("", "wait", SIGUSR2);
    wait_until(exists(file_of(job->pid)));
    assert_has_early_work(job->pid);
    stop(job);
    assert_matches(folded_report(file_of(job->pid)), "late_work");
    assert_no_match(folded_report(textf("%s.1", file_of(job->pid))), "late_work");
}

TEST(the_files_of_an_earlier_process_with_the_same_pid_are_kept)
{
    prepare();
    const struct job *job =
        shell("mkdir out; echo crash >out/profile_$$.sps; echo dump >out/profile_$$.sps.1; "
              "exec " PROFILED " ./fate exit");
    assert_helper_ends_well(job->pid);
    assert_has_early_work(job->pid);
    assert_string_equal(shell_ok("cat out/*.sps.*"), "dump\ncrash\n");
}

TEST(a_script_keeps_the_descriptor_that_it_names)
{
    prepare();
    shell_ok("LD_PRELOAD=libsps.so.0 bash -c 'exec 200>lock; echo mine >&200'");
    assert_string_equal(read_text("lock"), "mine\n");
}

TEST(a_program_keeps_its_own_handler_and_another_signal_can_serve)
{
    prepare();
    struct job *job = start_and_signal("", "own_handler", SIGUSR2);
    wait_until(strstr(job_output(job), "mine"));
    stop(job);
    assert_false(exists(textf("%s.1", file_of(job->pid))));

    job = start_and_signal("SPS_PROFILE_SIGNAL=sigRTMIN+2", "own_handler", SIGRTMIN + 2);
    wait_until(exists(file_of(job->pid)));
    stop(job);
}

TEST(the_window_and_the_rate_can_be_chosen)
{
    prepare();
    struct job *job = start_and_signal(
        "SPS_PROFILE_KEEP=200ms SPS_PROFILE_HZ=2000 SPS_PROFILE_WALL=1", "wait", 0);
    usleep(300000);
    stop(job);
    assert_no_match(folded_report(textf("--wall %s", file_of(job->pid))), "early_work");
    yajl_val info = info_json(file_of(job->pid));
    assert_int_equal(json_number(info, "hz"), 2000);
    assert_float_equal(json_number(info, "wall_seconds"), 0.2, 0.001);
}

TEST(a_bad_setting_is_named_once_and_the_program_runs_on)
{
    prepare();
    const char *const cases[][2] = {
        { "SPS_PROFILE=/dev/null/x", "cannot write into /dev/null/x" },
        { "SPS_PROFILE_KEEP=often", "SPS_PROFILE_KEEP: 'often'" },
        { "SPS_PROFILE_HZ=0", "SPS_PROFILE_HZ" },
        { "SPS_HELPER=/nowhere", "cannot run sps" },
        { "SPS_PROFILE_SIGNAL=KILL", "SPS_PROFILE_SIGNAL" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job =
            shell("exec " PROFILED " %s sh -c '/bin/true; /bin/true'", cases[i][0]);
        assert_status(job, 0);
        assert_matches(job->err, cases[i][1]);
        assert_null(strstr(job->err + 1, "\nsps: "));
        assert_helper_ends_well(job->pid);
    }
}

TEST(a_setuid_program_ignores_it)
{
    if (geteuid() != 0)
        skip();
    copy_programs();
    shell_ok("gcc -static $SRC/fate.c -Wl,-u,sps_flight_begin_ '" BUILD_DIR
             "/libsps/libsps.a' -o fate");
    const struct job *job = shell("SPS_PROFILE=out exec ./fate exit");
    assert_helper_ends_well(job->pid);
    assert_has_early_work(job->pid);
    shell_ok("chmod 777 . && chown 65534 fate && chmod u+s fate && SPS_PROFILE=secret ./fate exit");
    assert_false(exists("secret"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_file_is_there_when_the_program_has_exited_or_crashed),
        SCRATCH_TEST(an_end_with_no_last_words_leaves_a_file_too),
        SCRATCH_TEST(linux_4_18_has_all_the_calls_that_are_needed),
        SCRATCH_TEST(each_process_of_a_family_has_its_own_file),
        SCRATCH_TEST(a_signal_writes_a_dump_which_the_exit_does_not_destroy),
        SCRATCH_TEST(the_files_of_an_earlier_process_with_the_same_pid_are_kept),
        SCRATCH_TEST(a_script_keeps_the_descriptor_that_it_names),
        SCRATCH_TEST(a_program_keeps_its_own_handler_and_another_signal_can_serve),
        SCRATCH_TEST(the_window_and_the_rate_can_be_chosen),
        SCRATCH_TEST(a_bad_setting_is_named_once_and_the_program_runs_on),
        SCRATCH_TEST(a_setuid_program_ignores_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
