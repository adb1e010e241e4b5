// How a recording begins and ends: attaching, time limits, Ctrl-C, and the recorder's death.
#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

#define WORKERS_STATUS 7
#define ENOUGH_SAMPLES 40
/** No sample may be lost, and a host can stall a CPU. With these, a ring holds 240 ms, not 60. */
#define RECORD "sps record -F 250 --stack-bytes 8K"

static void build_workers(void)
{
    shell_ok("gcc -O2 -pthread $SRC/workers.c -o app");
    shell_drop_privileges();
}

static struct job *start_workers(void)
{
    build_workers();
    struct job *workers = job_start("exec ./app");
    wait_until(*job_output(workers));
    return workers;
}

static void assert_workers_end_well(struct job *workers)
{
    assert_true(job_is_running(workers));
    write_text("stop", "");
    assert_status(job_wait(workers), WORKERS_STATUS);
}

/** Waits until the growing file has named samples of a function. */
static void wait_for_samples(const struct job *recorder, const char *function)
{
    await_samples(recorder, "", function, ENOUGH_SAMPLES);
}

static void assert_whole_profile(void)
{
    yajl_val info = info_json("");
    assert_true(json_bool(info, "finished"));
    assert_int_equal(json_number(info, "lost_samples"), 0);
    const char *folded = folded_report("");
    assert_stack_at(folded, ";burn", "^[a-z]+;[^;[]+;start_thread;[a-z]+_work;(work_until;)?burn");
    assert_true(kinds_count(info, "complete") >= folded_count(folded, ";burn"));
}

TEST(attaching_finds_the_threads_that_exist)
{
    struct job *workers = start_workers();
    struct job *recorder = job_start("exec " RECORD " -p %d", workers->pid);
    wait_for_samples(recorder, "^first;.*first_work");
    wait_for_samples(recorder, "^second;.*second_work");
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
    assert_whole_profile();
    yajl_val info = info_json("");
    double due = json_number(info, "cpu_seconds") * json_number(info, "hz");
    assert_count((uint64_t)json_number(info, "samples"), due, due);
    assert_workers_end_well(workers);
}

TEST(attaching_follows_later_threads_to_the_end)
{
    struct job *workers = start_workers();
    struct job *recorder = job_start("exec " RECORD " -p %d", workers->pid);
    wait_for_samples(recorder, "second_work");
    assert_matches(job_errors(recorder), "[Rr]eady");
    write_text("more", "");
    wait_for_samples(recorder, "^late;.*late_work");
    assert_workers_end_well(workers);
    assert_status(job_wait(recorder), 0);
    assert_whole_profile();
}

TEST(one_thread_can_be_chosen)
{
    struct job *workers = start_workers();
    shell_ok("sps record -d 500ms -t %s", job_output(workers));
    assert_share(folded_report(""), "^first;", 1, 1);
    assert_true(json_number(info_json(""), "wall_seconds") >= 0.499);
    assert_workers_end_well(workers);
}

TEST(a_signal_detaches_and_leaves_a_whole_profile)
{
    struct job *workers = start_workers();
    const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
        shell_ok("rm -f sps.data");
        struct job *recorder = job_start("exec " RECORD " -p %d", workers->pid);
        wait_for_samples(recorder, "first_work");
        kill(recorder->pid, signals[i]);
        assert_status(job_wait(recorder), 0);
        assert_whole_profile();
    }
    assert_workers_end_well(workers);
}

TEST(ctrl_c_ends_a_launched_program_and_leaves_a_whole_profile)
{
    build_workers();
    struct job *recorder = job_start("exec " RECORD " -- ./app");
    wait_for_samples(recorder, "first_work");
    kill(-recorder->pid, SIGINT); // as a terminal does: to the whole foreground group
    assert_status(job_wait(recorder), 128 + SIGINT);
    assert_matches(recorder->err, "burn");
    assert_whole_profile();
}

TEST(a_killed_recorder_leaves_a_named_profile_and_a_running_target)
{
    struct job *workers = start_workers();
    struct job *recorder = job_start("exec sps record -p %d", workers->pid);
    wait_for_samples(recorder, "first_work");
    kill(recorder->pid, SIGKILL);
    job_wait(recorder);
    assert_false(json_bool(info_json(""), "finished"));
    assert_true(folded_count(folded_report(""), "first_work") >= ENOUGH_SAMPLES);
    assert_matches(shell_ok("sps report 2>&1"), "did not finish|cut short");
    assert_workers_end_well(workers);
}

TEST(a_duration_ends_the_profile_and_not_the_launched_program)
{
    build_workers();
    struct job *recorder = job_start("exec sps record -d 300ms -- sh -c './app; echo $? >status'");
    wait_until(matches(shell("sleep 0.1; sps info --json")->out, "\"finished\": *true"));
    assert_false(exists("status"));
    write_text("stop", "");
    wait_until(exists("status") && *read_text("status"));
    assert_string_equal(read_text("status"), "7\n");
    assert_status(job_wait(recorder), 0);
}

TEST(a_delay_leaves_out_the_start)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/chain.c -o app");
    shell_ok(RECORD_FAULTS " --delay 10m -- ./app");
    assert_int_equal(json_number(info_json(""), "samples"), 0);

    build_workers();
    struct job *recorder = job_start("exec " RECORD " --delay 300ms -- ./app");
    wait_for_samples(recorder, "first_work");
    write_text("stop", "");
    assert_status(job_wait(recorder), WORKERS_STATUS);
    assert_whole_profile();
    assert_true(json_number(info_json(""), "profiler.ready_seconds") >= 0.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(attaching_finds_the_threads_that_exist),
        SCRATCH_TEST(attaching_follows_later_threads_to_the_end),
        SCRATCH_TEST(one_thread_can_be_chosen),
        SCRATCH_TEST(a_signal_detaches_and_leaves_a_whole_profile),
        SCRATCH_TEST(ctrl_c_ends_a_launched_program_and_leaves_a_whole_profile),
        SCRATCH_TEST(a_killed_recorder_leaves_a_named_profile_and_a_running_target),
        SCRATCH_TEST(a_duration_ends_the_profile_and_not_the_launched_program),
        SCRATCH_TEST(a_delay_leaves_out_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
