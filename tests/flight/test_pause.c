// --paused, SIGUSR1 and --ready-fd.
#include <signal.h>

#include "base/clock.h"
#include "record/time/pauses.h"
#include "tests/flight/helpers.h"
#include "tests/support/steal.h"

static void toggle(const struct job *recorder, const char *reply)
{
    size_t said = strlen(job_errors(recorder));
    kill(recorder->pid, SIGUSR1);
    wait_until(strstr(job_errors(recorder) + said, reply));
}

/** The program works early, sleeps until it is told to stop, and works late. */
static void record_only_late_work(const char *options, unsigned pause_ms, int stretch)
{
    shell_ok("rm -f stop sps.data");
    struct job *recorder =
        job_start("STRETCH=%d exec sps record %s --paused --ready-fd 3 -- ./fate wait 3>ready",
                  stretch, options);
    wait_until(*job_output(recorder));
    assert_string_equal(read_text("ready"), "ready\n");
    usleep(pause_ms * 1000);
    double stolen_before = stolen_seconds();
    toggle(recorder, "resumed");
    toggle(recorder, "paused");
    toggle(recorder, "resumed");
    await_samples(recorder, "--wall", "", 50000);
    await_samples(recorder, "--wall", ";usleep;.*\\[blocked: ", 1);
    kill(recorder->pid, SIGUSR2);
    wait_until(strstr(job_errors(recorder), "does nothing"));
    write_text("stop", "");
    assert_status(job_wait(recorder), 0);
    double stolen = stolen_seconds() - stolen_before;

    assert_likely_share(folded_report("--ignore 'usleep|access'"), "late_work", 0.96, 1);
    assert_no_match(folded_report(""), "early_work");
    assert_matches(shell_ok("sps report --markers"), "^ +2 .* sps:paused");
    yajl_val info = info_json("");
    assert_true(json_number(info, "cpu_seconds") - stolen < 0.04 * stretch + 0.03);
    assert_true(json_number(info, "paused_seconds") >= 0.04 + pause_ms / 1e3);
}

static void assert_wall_time_is_the_unpaused_time(void)
{
    yajl_val info = info_json("");
    double recorded = json_number(info, "wall_seconds") - json_number(info, "paused_seconds");
    const char *folded = folded_report("--wall");
    double seconds = (double)folded_count(folded, "") / 1e6;
    if (seconds < 0.09 || seconds > recorded + 0.01)
        FAIL("%.4f s of wall time, where %.4f s were recorded:\n%s", seconds, recorded, folded);
}

TEST(a_pause_is_neither_sampled_nor_unsampled_time)
{
    copy_programs();
    shell_drop_privileges();
    record_only_late_work("--wall", 0, 1);
    assert_wall_time_is_the_unpaused_time();
}

TEST(each_source_comes_back_from_a_long_pause)
{
    copy_programs();
    shell_drop_privileges();
    record_only_late_work("--wall", 600, 1);
    assert_wall_time_is_the_unpaused_time();
    record_only_late_work("--wall --source ptrace", 600, PTRACE_STRETCH);
    assert_wall_time_is_the_unpaused_time();
}

TEST(a_recording_that_never_resumed_says_so)
{
    copy_programs();
    assert_matches(shell("sps record --paused -- ./fate exit")->err,
                   "no samples: sampling was paused");
    assert_int_equal(json_number(info_json(""), "unsampled_cpu_seconds") * 1e3, 0);
}

TEST(the_ready_descriptor_is_closed_and_is_not_the_programs)
{
    assert_string_equal(
        shell_ok("sps record -q --ready-fd 7 -- sh -c 'until test -e stop; do sleep 0.01; done' "
                 "7>&1 >/dev/null | { cat; touch stop; }"),
        "ready\n");
    const struct job *job = shell("sps record --ready-fd 9 -- true");
    assert_status(job, 2);
    assert_matches(job->err, "descriptor 9 is not open");
}

TEST(time_in_the_kernel_goes_to_the_stretch_that_had_room_for_it)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    struct timeline timeline = { .profile = profile };
    struct pauses *pauses = &(struct pauses){ 0 };
    pauses_apply(pauses, &timeline, (struct pause_change){ 1 * NS_PER_MS, PAUSE_BEGINS });
    pauses_count_sample(pauses, 10 * NS_PER_MS);
    pauses_apply(pauses, &timeline, (struct pause_change){ 101 * NS_PER_MS, PAUSE_ENDS });
    pauses_count_sample(pauses, 100 * NS_PER_MS);
    pauses_count_cpu(pauses, 201 * NS_PER_MS, 200 * NS_PER_MS);
    assert_int_equal(profile->facts.paused_ns, 100 * NS_PER_MS);
    assert_in_range(pauses->unsampled_ns, 0, 2 * NS_PER_MS);
    assert_int_equal(pauses->paused_cpu_ns + pauses->unsampled_ns, 100 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_pause_is_neither_sampled_nor_unsampled_time),
        SCRATCH_TEST(each_source_comes_back_from_a_long_pause),
        SCRATCH_TEST(a_recording_that_never_resumed_says_so),
        SCRATCH_TEST(the_ready_descriptor_is_closed_and_is_not_the_programs),
        cmocka_unit_test(time_in_the_kernel_goes_to_the_stretch_that_had_room_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
