// kill -9 at random moments.
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "tests/faults/ordeal.h"

#define ALL_KILLS 100
#define LONGEST_LIFE_US 2500000
#define LONGEST_LIFE_IN_A_SHARE_US 700000

static const struct way ways[] = {
    { "sps record --source perf", KEEPS_ALL, false },
    { "sps record --source perf", KEEPS_ALL, true },
    { "sps record --source ptrace", KEEPS_ALL, false },
    { "sps record --source ptrace", KEEPS_ALL, true },
    { "sps record --wall", KEEPS_ALL, true },
    { "sps trace", KEEPS_ALL, false },
    { "sps record --source perf --rotate 1m", KEEPS_PERIODS, false },
    { "sps record --source ptrace --rotate 1m", KEEPS_PERIODS, true },
};

/** The Unix time of the newest sample; for a trace, that of its last flush. */
static uint64_t reach_of(const struct profile *profile)
{
    uint64_t reach = profile_is_trace(profile) ? profile->facts.wall_ns : 0;
    vector_for_each (sample, &profile->samples)
        reach = MAX(reach, sample->time);
    return profile->facts.start_unix_ns + reach;
}

/** Returns how much of the end the profile lacks. */
static uint64_t kill_after(const struct way *way, const char *argument, unsigned life_us)
{
    begin_round();
    struct job *recorder = start_recording("exec", way, argument);
    const char *path = way->keeping == KEEPS_PERIODS ? "sps.data.1.part" : "sps.data";
    wait_until(exists(path));
    uint64_t began = clock_read(CLOCK_REALTIME);
    usleep(life_us);
    uint64_t killed = clock_read(CLOCK_REALTIME);
    kill(recorder->pid, SIGKILL);
    assert_status(job_wait(recorder), 128 + SIGKILL);
    assert_survives();

    const struct profile *profile = load(path);
    assert_false(profile->facts.finished);
    assert_matches(shell_ok("sps info %s", path), "did not finish|cut short");
    return killed - MIN(killed, MAX(began, reach_of(profile)));
}

TEST(every_profile_opens_and_every_target_runs_on)
{
    bool is_whole = campaign_is_whole();
    uint64_t seed = 9, most_lacking = 0;
    size_t kills = is_whole ? ALL_KILLS : ARRAY_SIZE(ways);
    for (size_t i = 0; i < kills; i++) {
        // Deep stacks are held back for longest.
        const char *argument = i / ARRAY_SIZE(ways) % 2 ? "" : "deep";
        unsigned life =
            random_below(&seed, is_whole ? LONGEST_LIFE_US : LONGEST_LIFE_IN_A_SHARE_US);
        uint64_t lacking = kill_after(&ways[i % ARRAY_SIZE(ways)], argument, life);
        most_lacking = MAX(most_lacking, lacking);
    }
    printf("%zu kills: a profile lacked at most %.3f s\n", kills, seconds_from_ns(most_lacking));
    if (is_whole) // it takes a machine on which sps gets a CPU when it asks
        assert_in_range(most_lacking, 0, NS_PER_SECOND);
}

TEST(periods_and_dumps_that_were_written_stay_whole)
{
    static const struct way cutting[] = {
        { "sps record --source perf --rotate 100ms", KEEPS_PERIODS, false },
        { "sps record --source ptrace --rotate 100ms", KEEPS_PERIODS, true },
        { "sps record --source perf --keep-last 1s", KEEPS_LAST, true },
        { "sps record --source ptrace --keep-last 1s", KEEPS_LAST, false },
    };
    for_some_ways (way, cutting, 0) {
        begin_round();
        struct job *recorder = start_recording("exec", way, "");
        wait_until(matches(job_errors(recorder), "ready"));
        if (way->keeping == KEEPS_LAST)
            kill(recorder->pid, SIGUSR2);
        wait_until(exists("sps.data.1"));
        kill(recorder->pid, SIGKILL);
        job_wait(recorder);
        assert_survives();
        for (int number = 1; exists(textf("sps.data.%d", number)); number++)
            assert_true(load(textf("sps.data.%d", number))->facts.finished);
    }
}

TEST(the_period_under_way_is_on_disk_and_a_later_run_leaves_it_there)
{
    const struct way way = { "sps record --rotate 1m", KEEPS_PERIODS, false };
    begin_round();
    struct job *recorder = start_recording("exec", &way, "");
    await_profile_of("sps.data.1.part", "live");
    kill(recorder->pid, SIGKILL);
    job_wait(recorder);
    assert_survives();

    recorder = job_start("exec sps record --rotate 1m -- sleep 600");
    wait_until(exists("sps.data.2.part"));
    kill(recorder->pid, SIGTERM);
    job_wait(recorder);
    assert_string_equal(shell_ok("ls sps.*"), "sps.data.1.part\nsps.data.2\n");
    assert_true(count_in(load("sps.data.1.part"), "live"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_profile_opens_and_every_target_runs_on),
        SCRATCH_TEST(periods_and_dumps_that_were_written_stay_whole),
        SCRATCH_TEST(the_period_under_way_is_on_disk_and_a_later_run_leaves_it_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
