// A program that profiles itself. tests/programs/own_profile.c checks what the calls return.
#include <errno.h>
#include <signal.h>

#include "libsps/sps.h"
#include "tests/flight/helpers.h"
#include "tests/support/steal.h"

#define OWN_FRAMES "sps_|libsps"
/** LeakSanitizer needs ptrace, which a helper that is refused it can't use. */
#define WITHOUT_LEAK_CHECK "env ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "

static const char *const sources[] = { "", STRETCHED "./refuse perf" };

static const char *run_program(const char *prefix, const char *way)
{
    const struct job *job = shell("exec %s ./own_profile %s", prefix, way);
    assert_status(job, 0);
    assert_helper_ends_well(job->pid);
    assert_no_match(job->out, OWN_FRAMES);
    return job->out;
}

static void prepare(void)
{
    copy_programs();
    shell_drop_privileges();
}

TEST(each_result_has_the_time_between_its_start_and_stop)
{
    prepare();
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        shell_ok("mkdir -p elsewhere");
        double stolen_before = stolen_seconds();
        const char *folded = run_program(sources[i], "twice");
        double stolen = stolen_seconds() - stolen_before;
        assert_likely_share(folded, "^own_profile;_start;.*;main;twice;second;", 0.99, 1);
        assert_no_match(folded, "before|first|between|after");
        assert_string_equal(folded_report("elsewhere/second.sps"), folded);
        assert_matches(shell_ok("sps report --markers elsewhere/second.sps"), "done +second");
        assert_likely_share(folded_report("running.sps"), ";first;", 0.99, 1);
        assert_no_match(folded_report("first.sps"), "before|between|" OWN_FRAMES);

        yajl_val info = info_json("elsewhere/second.sps");
        assert_string_equal(json_string(info, "source"), i ? "ptrace" : "perf");
        assert_true(json_number(info, "cpu_seconds") - stolen <
                    0.03 * (i ? PTRACE_STRETCH : 1) + 0.025);
    }
}

TEST(work_is_sampled_until_there_is_enough)
{
    prepare();
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
        assert_likely_share(run_program(sources[i], "until"), ";main;until;tiny_work", 0.99, 1);
}

TEST(a_static_program_finds_the_helper_and_hides_the_library)
{
    copy_programs();
    shell_ok("gcc -O2 -static -pthread $SRC/own_profile.c '" BUILD_DIR "/libsps/libsps.a' "
             "-o own_profile");
    assert_likely_share(run_program("env PATH=/nowhere", "until"), ";until;tiny_work", 0.99, 1);
}

TEST(a_library_finds_the_helper_of_its_own_prefix)
{
    copy_programs();
    shell_ok("mkdir -p moved/lib moved/bin && mv libsps.so.0 moved/lib && "
             "printf '#!/bin/sh\\n: >%s/used\\nexec sps \"$@\"' >moved/bin/sps && chmod +x "
             "moved/bin/sps",
             scratch_path());
    run_program("env LD_LIBRARY_PATH=moved/lib", "until");
    assert_true(exists("used"));
}

TEST(wall_time_shows_waits)
{
    prepare();
    assert_share(run_program("", "waiting"), ";waiting;usleep;.*\\[blocked: ", 0.5, 1);
}

TEST(calls_in_the_wrong_order_or_place_fail_and_spoil_nothing)
{
    prepare();
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        const char *folded = run_program(sources[i], "wrong_order");
        assert_true(folded_count(folded, ";first;") > 0);
        assert_no_match(folded, "in_forked_child");
    }
    assert_likely_share(folded_report("child.sps"), ";in_forked_child;second;", 0.99, 1);
}

TEST(the_program_never_meets_its_helper)
{
    prepare();
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        assert_likely_share(run_program(sources[i], "unseen"), ";first;", 0.96, 1);
        assert_likely_share(run_program(sources[i], "unseen_by_subreaper"), ";first;", 0.96, 1);
    }
}

TEST(features_tell_whether_a_start_will_work)
{
    prepare();
    const unsigned sampling = SPS_FEATURE_MARKERS | SPS_FEATURE_SAMPLING;
    unsigned features = (unsigned)strtoul(run_program("", "features"), NULL, 10);
    assert_int_equal(features & ~SPS_FEATURE_KERNEL_STACKS, sampling | SPS_FEATURE_PERF_EVENTS);
    assert_string_equal(run_program("./refuse perf", "features"), textf("%u 0\n", sampling));
    assert_string_equal(run_program(WITHOUT_LEAK_CHECK "./refuse both", "features"),
                        textf("%u %d\n", SPS_FEATURE_MARKERS, -EPERM));
    assert_string_equal(run_program("env SPS_HELPER=/nowhere", "features"),
                        textf("%u %d\n", SPS_FEATURE_MARKERS, -ENOENT));
    assert_string_equal(run_program("env SPS_HELPER=/bin/true", "features"),
                        textf("%u %d\n", SPS_FEATURE_MARKERS, -ECONNRESET));
}

TEST(a_save_keeps_the_earlier_file_and_spares_a_running_recording)
{
    prepare();
    write_text("p", "earlier");
    assert_string_equal(run_program("flock -F p", "save"), textf("%d\n", -EBUSY));
    assert_string_equal(shell_ok("cat p*"), "earlier");
    assert_string_equal(run_program("", "save"), "0\n");
    assert_string_equal(read_text("p.old"), "earlier");
    shell_ok("sps info p");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_result_has_the_time_between_its_start_and_stop),
        SCRATCH_TEST(work_is_sampled_until_there_is_enough),
        SCRATCH_TEST(a_static_program_finds_the_helper_and_hides_the_library),
        SCRATCH_TEST(a_library_finds_the_helper_of_its_own_prefix),
        SCRATCH_TEST(wall_time_shows_waits),
        SCRATCH_TEST(calls_in_the_wrong_order_or_place_fail_and_spoil_nothing),
        SCRATCH_TEST(the_program_never_meets_its_helper),
        SCRATCH_TEST(features_tell_whether_a_start_will_work),
        SCRATCH_TEST(a_save_keeps_the_earlier_file_and_spares_a_running_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
