// Several recordings that are given the same file.
#include <signal.h>

#include "tests/faults/ordeal.h"

static struct job *start_ready(const char *options)
{
    struct job *job = job_start("exec sps record %s", options);
    wait_until(matches(job_errors(job), "ready"));
    return job;
}

static void stop(struct job *job)
{
    kill(job->pid, SIGTERM);
    job_wait(job);
}

/** Its command tells it from the others. */
static struct job *start_first(void)
{
    begin_round();
    shell_ok("echo 'a;b 1' >stacks; sps import stacks -o input");
    return start_ready("-- sleep 601");
}

static void assert_first_is_whole(struct job *first)
{
    stop(first);
    assert_matches(first->err, "^Wrote sps.data");
    assert_no_match(first->err, "sps.data.[0-9]");
    assert_matches(shell_ok("sps info"), "sleep 601");
    assert_true(load("sps.data")->facts.finished);
    assert_false(exists("sps.data.old"));
}

TEST(each_command_leaves_a_running_recording_its_file)
{
    static const char *const rivals[] = {
        "sps record -- true", "sps record --keep-last 1s -- true", "sps trace -- ./traced brief",
        "sps import stacks",  "sps symbolize input -o sps.data",
    };
    struct job *first = start_first();
    for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
        const char *path = textf("sps.data.%zu", i + 1);
        assert_matches(shell("%s", rivals[i])->err, textf("Wrote %s", path));
        assert_true(load(path)->facts.finished);
    }
    assert_first_is_whole(first);
}

TEST(a_recording_that_cannot_be_opened_is_left_alone_too)
{
    struct job *first = start_first();
    shell_drop_privileges();
    shell_ok("chmod 400 sps.data; echo 'a 1' | sps import -; chmod 600 sps.data; true");
    assert_true(exists("sps.data.1"));
    assert_first_is_whole(first);
}

TEST(a_program_that_outlives_its_recording_does_not_keep_the_file)
{
    struct job *first = start_ready("-d 10ms -- sleep 601");
    wait_until(matches(job_errors(first), "the recording is over"));
    shell_ok("sps record -- true");
    assert_string_equal(shell_ok("ls"), "sps.data\nsps.data.old\n");
}

TEST(one_thread_waits_for_signals_while_a_program_outlives_its_recording)
{
    struct job *job = start_ready("-d 10ms -- sleep 601");
    wait_until(matches(job_errors(job), "the recording is over"));
    const char *find = textf("grep -l sps-signals /proc/%d/task/*/comm", job->pid), *first;
    wait_until(*(first = shell("%s", find)->out));
    assert_string_equal(shell("sleep 1.1; %s", find)->out, first);
}

TEST(a_recording_that_is_over_at_once_says_that_it_was_ready)
{
    assert_matches(shell("sps record -d 1us -- sleep 0.1")->err, "ready");
}

TEST(dumps_go_on_counting_whoever_wrote_the_last)
{
    write_text("sps.data.1", "of an earlier run");
    struct job *recorders[] = { start_ready("--keep-last 1s -- sleep 601"),
                                start_ready("--keep-last 1s -- sleep 602") };
    for (int dump = 0; dump < 4; dump++) {
        kill(recorders[dump % 2]->pid, SIGUSR2);
        wait_until(exists(textf("sps.data.%d", dump + 2)));
    }
    stop(recorders[0]);
    stop(recorders[1]);
    assert_string_equal(shell_ok("for f in sps.data.[2-6] sps.data; do sps info $f | "
                                 "grep -om1 'sleep 60.'; done | cut -c9 | xargs; cat sps.data.1"),
                        "1 2 1 2 2 1\nof an earlier run");
}

TEST(every_period_of_two_recordings_has_a_file)
{
    struct job *recorders[] = { start_ready("--rotate 100ms -- sleep 601"),
                                start_ready("--rotate 100ms -- sleep 602") };
    for (size_t i = 0; i < ARRAY_SIZE(recorders); i++)
        wait_until(matches(job_errors(recorders[i]), "(sps: wrote.*\n){3}"));
    stop(recorders[0]);
    stop(recorders[1]);
    write_text("said", textf("%s%s", recorders[0]->err, recorders[1]->err));
    assert_string_equal(shell_ok("sed -n 's/^sps: wrote \\([^:]*\\):.*/\\1/p' said | sort"),
                        shell_ok("ls sps.data* | sort"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_command_leaves_a_running_recording_its_file),
        SCRATCH_TEST(a_recording_that_cannot_be_opened_is_left_alone_too),
        SCRATCH_TEST(a_program_that_outlives_its_recording_does_not_keep_the_file),
        SCRATCH_TEST(one_thread_waits_for_signals_while_a_program_outlives_its_recording),
        SCRATCH_TEST(a_recording_that_is_over_at_once_says_that_it_was_ready),
        SCRATCH_TEST(dumps_go_on_counting_whoever_wrote_the_last),
        SCRATCH_TEST(every_period_of_two_recordings_has_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
