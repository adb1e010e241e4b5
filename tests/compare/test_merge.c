// Several files as one profile, and clock times.
#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "tests/profile/sketch.h"
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

#define SAMPLES "'" SOURCE_DIR "/tests/profile/samples'"
/** 2027-01-31 23:59:58 UTC. */
#define BEGINNING (UINT64_C(1801439998) * NS_PER_SECOND)

/** A part of a recording of `pid`, which does `early` for two seconds, and `late` from then on. */
static void save_part(const char *path, const char *command, uint32_t pid, uint64_t from_ms,
                      uint64_t to_ms)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile->facts.start_unix_ns = BEGINNING + from_ms * NS_PER_MS;
    profile->facts.lost_records = 1;
    profile_add_argument(profile, command, false);
    thread_id thread = sketch_thread(profile, "app", pid, pid);
    profile->threads.items[thread].end = 0;
    profile->threads.items[thread].process =
        profile_add_process(profile, (struct profile_process){ .pid = pid });
    sketch_samples(profile, thread, "main|early", MIN(to_ms, 2000) - MIN(from_ms, 2000));
    sketch_samples(profile, thread, "main|late", MAX(to_ms, 2000) - MAX(from_ms, 2000));
    assert_ok(profile_save(profile, path));
}

static void save_periods(void)
{
    save_part("1", "app", 10, 0, 1500);
    save_part("2", "app", 10, 1500, 3000);
    save_part("3", "app", 10, 3000, 4000);
    save_part("whole", "app", 10, 0, 4000);
}

static const char *sorted_stacks(const char *arguments)
{
    return shell_ok("TZ=UTC sps report --folded %s >stacks && sort stacks", arguments);
}

TEST(periods_join_up_in_any_order)
{
    save_periods();
    shell_ok("sps merge 3 1 2 -o merged");
    static const char *const views[] = { "--tree", "--threads", "--processes", "--time 1s..3.5s" };
    for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
        const char *whole = shell_ok("sps report --json %s whole", views[i]);
        assert_string_equal(shell_ok("sps report --json %s merged", views[i]), whole);
        assert_string_equal(shell_ok("sps report --json %s -i 2 3 1", views[i]), whole);
    }
    assert_string_equal(shell_ok("sps export -f folded -o - 1 2 3"), folded_report("whole"));
    assert_status(shell("sps export -f folded -o 2 1 2"), 1);
    shell_ok("BROWSER=true sps view 1 2 3 && test -s sps.data.html");

    yajl_val info = info_json("merged");
    assert_int_equal(json_number(info, "runs"), 1);
    assert_int_equal(json_number(info, "cpu_seconds"), 4);
    assert_int_equal(json_number(info, "wall_seconds"), 4);
    assert_int_equal(json_number(info, "lost_records"), 3);
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("merged", &profile, NULL));
    assert_int_equal(profile->stacks.count, STACK_BUILT_IN_COUNT + 3);
    assert_int_equal(profile->threads.count, 1);
}

static void save_rate(const char *path, uint64_t hz, uint64_t period)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile->measures.items[MAIN_MEASURE].hz = hz;
    profile->measures.items[MAIN_MEASURE].period = period;
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10), "main", 100);
    assert_ok(profile_save(profile, path));
}

TEST(timers_of_one_rate_are_alike_whatever_their_periods)
{
    save_rate("one", 997, 1013000);
    save_rate("alike", 997, 1021000);
    save_rate("other", 99, 10200000);
    assert_no_match(shell_ok("sps merge one alike -o both && sps info both"), "different rates");
    assert_matches(shell_ok("sps merge one other -o both && sps info both"), "different rates");
}

TEST(an_empty_last_period_is_no_run)
{
    save_periods();
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile->facts.start_unix_ns = BEGINNING + 4 * NS_PER_SECOND;
    profile->facts.wall_ns = NS_PER_MS;
    profile_add_argument(profile, "app", false);
    assert_ok(profile_save(profile, "4"));
    shell_ok("sps merge 3 4 -o sps.data");
    assert_int_equal(json_number(info_json(""), "runs"), 1);
}

TEST(what_two_dumps_share_counts_once)
{
    save_periods();
    save_part("dump", "app", 10, 1000, 2500);
    assert_string_equal(sorted_stacks("1 dump"), "app;main;early 2000\napp;main;late 500\n");
    assert_string_equal(sorted_stacks("dump whole 1"), sorted_stacks("whole"));
    assert_string_equal(sorted_stacks("1 1"), "app;main;early 3000\n");
}

TEST(only_recordings_of_one_command_are_runs)
{
    save_part("a", "app", 10, 0, 1000);
    save_part("b", "app", 20, 500, 1500);
    save_part("c", "other", 30, 3000, 4000);
    shell_ok("sps merge a b -o runs && sps merge runs a -o more && sps merge runs c -o parts");
    assert_int_equal(json_number(info_json("runs"), "runs"), 2);
    assert_int_equal(json_number(info_json("more"), "runs"), 3);
    assert_int_equal(json_number(info_json("parts"), "runs"), 1);
    assert_matches(shell_ok("sps diff more a"), "^In all, a run: 1.00 s -> 1.00 s ");
    assert_matches(shell_ok("sps report parts"), "3.00 s of CPU time in 4.00 s");
    assert_matches(shell_ok("sps info parts"), "different commands");
}

static uint64_t total_of(const char *option, const char *path)
{
    const char *json = shell_ok("sps report --json --focus . %s %s", option, path);
    return (uint64_t)json_number(json_parse(json), "total");
}

TEST(each_kind_of_profile_adds_up_with_itself)
{
    static const char *const kinds[] = { "cpu",       "faults",  "folded", "labels", "markers",
                                         "perf_data", "repeats", "trace",  "wall" };
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        const char *old = textf(SAMPLES "/version1/%s.sps", kinds[i]);
        const char *new = textf(SAMPLES "/version2/%s.sps", kinds[i]);
        shell_ok("sps merge %s %s -o merged", old, new);
        const char *option = strcmp(kinds[i], "wall") == 0 ? "--wall" : "";
        assert_int_equal(total_of(option, "merged"), total_of(option, old) + total_of(option, new));
    }
    assert_matches(
        shell("sps report " SAMPLES "/version2/cpu.sps " SAMPLES "/version2/faults.sps")->err,
        "cpu.sps has cpu-clock, but .*faults.sps has page-faults");
}

TEST(a_merged_trace_has_every_single_call)
{
    const char *trace = SAMPLES "/version2/trace.sps";
    shell_ok("sps merge %s " SAMPLES "/version1/trace.sps -o merged", trace);
    assert_string_equal(sorted_stacks("--calls --time 0..100000h merged"),
                        sorted_stacks("--calls merged"));
    assert_string_equal(sorted_stacks("--time 0..100000h merged"), sorted_stacks("merged"));
}

TEST(the_periods_of_a_live_recording_join_up)
{
    shell_ok("gcc -O2 -g $SRC/two_costs.c -o app");
    shell_ok(RECORD_FAULTS " --rotate 100ms -o period -- sh -c './app 3 0; sleep 0.3; ./app 0 5'");
    shell_ok("sps merge period.* -o sps.data");
    assert_int_equal(folded_count(folded_report(""), ";first"), 3);
    assert_int_equal(folded_count(folded_report(""), ";second"), 5);
    assert_int_equal(json_number(info_json(""), "runs"), 1);
    assert_matches(shell_ok("sps info"), "^Program +exited with status 0$");
}

TEST(time_takes_clock_times)
{
    save_periods();
    static const char *const same[] = {
        "23:59:59..00:00:00.5",
        "'2027-01-31 23:59:59..2027-02-01T00:00:00.500'",
        "00:59:59+01:00..01:00:00.5+0100",
        "2027-01-31T23:59:59Z..2.5s",
    };
    for (size_t i = 0; i < ARRAY_SIZE(same); i++)
        assert_string_equal(sorted_stacks(textf("--time %s 1 2 3", same[i])),
                            "app;main;early 1000\napp;main;late 500\n");
    assert_string_equal(sorted_stacks("--time 0:00.. whole"), "app;main;late 2000\n");
    assert_string_equal(sorted_stacks("--time 23:00..2027-02-01 whole"), "app;main;early 2000\n");
    assert_string_equal(shell_ok("TZ=EST5 sps report --folded --time ..19:00 whole"),
                        "app;main;early 2000\n");
    assert_matches(shell_ok("TZ=UTC sps diff --time 0:00..0:00:01 whole 2"), "1.00 s -> 1.00 s");

    const struct job *job = shell("TZ=UTC sps report --time 12:00..13:00 whole");
    assert_status(job, 1);
    assert_matches(job->err, "from 2027-01-31 23:59:58 to 2027-02-01 00:00:02");
    assert_matches(shell("TZ=UTC sps report --time 0:00:01..0:00 whole")->err,
                   "does not end after");
    assert_status(shell("sps report --time 25:00.. whole"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(periods_join_up_in_any_order),
        SCRATCH_TEST(timers_of_one_rate_are_alike_whatever_their_periods),
        SCRATCH_TEST(an_empty_last_period_is_no_run),
        SCRATCH_TEST(what_two_dumps_share_counts_once),
        SCRATCH_TEST(only_recordings_of_one_command_are_runs),
        SCRATCH_TEST(each_kind_of_profile_adds_up_with_itself),
        SCRATCH_TEST(a_merged_trace_has_every_single_call),
        SCRATCH_TEST(the_periods_of_a_live_recording_join_up),
        SCRATCH_TEST(time_takes_clock_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
