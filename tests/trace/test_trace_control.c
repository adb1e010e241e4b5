// Times, pauses, limits and markers, and the views of a real trace.
#include <signal.h>

#include "base/clock.h"
#include "tests/trace/helpers.h"

#define TIMES "app;main 1\napp;main;times 1\napp;main;times;nap 2\n"

static void assert_sums_agree_with_single_calls(void)
{
    assert_string_equal(folded_report("| LC_ALL=C sort"),
                        folded_report("--time 0..1000s | LC_ALL=C sort"));
    assert_string_equal(counted_calls(""), counted_calls("--time 0..1000s"));
}

TEST(times_calls_on_either_clock)
{
    build_app("gcc");
    for (int i = 0; i < 2; i++) {
        uint64_t start = clock_now();
        shell_ok("sps trace -q --clock %s -- ./app times", i ? "system" : "auto");
        uint64_t length = clock_now() - start;
        const char *times = folded_report("");
        assert_in_range(folded_count(times, ";nap$"), 89 * NS_PER_MS, length);
        assert_true(folded_count(times, "") <= length);
        assert_true(trace_fact(info_json(""), "probe_ns") > 0);
        assert_sums_agree_with_single_calls();
    }
}

TEST(shows_a_trace_in_every_view)
{
    build_app("gcc");
    shell_ok("sps trace -q -o old.sps -- ./app recursion 2");
    const struct job *job = shell("sps trace -- ./app recursion 3");
    assert_string_equal(job->out, "2\n");
    assert_matches(job->err, "^sps: 7 calls: .*\nProbes: [0-9.]+ [nu]s a call");
    assert_matches(shell_ok("sps report"), "Self +Total +Calls +Mean +Longest(.*\n)+.* 5 .* fib ");
    assert_matches(shell_ok("sps report --tree"), " 1 .*recursion\n.* 1 .*fib\n.* 2 .*fib\n");
    assert_matches(shell_ok("sps report --callers"), "Calls(.*\n)+.* 5 .*fib\n");
    assert_matches(shell_ok("sps report --sequence"),
                   "[0-9]  main\n.*[0-9] {4}recursion\n.*[0-9] {6}fib\n.*[0-9] {8}fib\n"
                   "(.*[0-9] {10}fib\n){2}.*[0-9] {8}fib\n");
    assert_matches(shell_ok("sps diff old.sps sps.data"), " 3 +5 .*fib");
    assert_string_equal(
        shell_ok("sps export -o trace.json && grep -o '\"fib\"' trace.json | wc -l"), "5\n");
}

TEST(keeps_to_its_limits)
{
    static const struct {
        const char *options;
        const char *calls;
        int omitted;
    } cases[] = {
        { "--depth 3", TIMES "app;main;times;work 1\n", 20 },
        { "--ignore '^ti.y$'", TIMES "app;main;times;work 1\n", 20 },
        { "--focus work", "app;work 1\napp;work;tiny 10\napp;work;tiny;leaf 10\n", 4 },
        { "--focus work --focus nap -D 2", "app;nap 2\napp;work 1\napp;work;tiny 10\n", 12 },
        { "--min-duration 25ms --ignore work", TIMES, 21 },
    };
    build_app("gcc");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        shell_ok("sps trace -q %s -- ./app times", cases[i].options);
        assert_string_equal(counted_calls(""), cases[i].calls);
        assert_int_equal(trace_fact(info_json(""), "omitted_calls"), cases[i].omitted);
    }

    // A call that lost its CPU is long by right, so few stay rather than none.
    shell_ok("sps trace -q --min-duration 1ms -- ./app recursion 20");
    yajl_val info = info_json("");
    assert_true(trace_fact(info, "calls") < 1000);
    assert_int_equal(trace_fact(info, "calls") + trace_fact(info, "omitted_calls"), 21891 + 2);
}

#define AFTER_THE_PAUSE                                                                            \
    "app;main;request 1\n"                                                                         \
    "app;main;request;steps 1\n"                                                                   \
    "app;main;request;steps;step 30\n"                                                             \
    "app;main;resuming 1\n"                                                                        \
    "app;main;resuming;steps 1\n"                                                                  \
    "app;main;resuming;steps;step 7\n"

TEST(pauses_and_marks_as_the_program_says)
{
    shell_ok("gcc " INSTRUMENT " -I $SRC/../../libsps $SRC/traced_pauses.c -o app "
             "-L '" BUILD_DIR "/libsps' -Wl,-rpath,'" BUILD_DIR "/libsps' -lsps");
    shell_ok("sps trace -q ./app");
    assert_string_equal(counted_calls(""), "app;main 1\napp;main;pausing 1\n" AFTER_THE_PAUSE
                                           "app;main;steps 1\napp;main;steps;step 5\n");
    yajl_val info = info_json("");
    assert_int_equal(trace_fact(info, "missing_entries"), 1);
    assert_int_equal(trace_fact(info, "missing_exits"), 0);
    assert_true(json_number(info, "paused_seconds") > 0.19);
    assert_true(trace_fact(info, "traced_seconds") < json_number(info, "wall_seconds") - 0.19);
    assert_sums_agree_with_single_calls();
    assert_matches(shell_ok("sps report --markers"), " request (.*\n)+.* sps:paused");
    assert_string_equal(counted_calls("--marker request"),
                        "app;main;request;steps 1\napp;main;request;steps;step 30\n");

    // By its first call, sps has long had the offer of its markers.
    shell_ok("LATE=1 sps trace -q --paused ./app");
    assert_int_equal(json_number(info_json(""), "markers"), 1);
    assert_string_equal(counted_calls(""), "app;main 1\n" AFTER_THE_PAUSE);
    assert_int_equal(trace_fact(info_json(""), "missing_entries"), 2);
}

static void toggle(const struct line_trace *trace)
{
    pid_t sps = trace->job->pid;
    kill(sps, SIGUSR1);
    // It does not sleep between taking the signal and obeying it.
    wait_until(matches(shell_ok("cat /proc/%d/status", sps), "^ShdPnd:\t0+$"));
    wait_until(process_state(sps) == 'S');
}

TEST(begins_in_mid_call_at_a_signal)
{
    build_app("gcc");
    struct line_trace trace = start_line_trace("--paused");
    toggle(&trace);
    send_line(&trace, 20, "done");
    toggle(&trace);
    send_line(&trace, 300, "done");
    toggle(&trace);
    send_line(&trace, 4000, "done");
    assert_status(end_line_trace(&trace), 0);
    assert_string_equal(counted_calls(""), "app;main 1\n"
                                           "app;main;lines 1\n"
                                           "app;main;lines;work 2\n"
                                           "app;main;lines;work;tiny 4020\n"
                                           "app;main;lines;work;tiny;leaf 4020\n");
    assert_int_equal(trace_fact(info_json(""), "missing_entries"), 2);
}

TEST(needs_no_privilege)
{
    build_app("gcc");
    shell_drop_privileges();
    shell_ok("mkdir 'my tools' && cp \"$(command -v sps)\" 'my tools'");
    // The build folder may be closed to this user.
    write_bytes("my tools/libsps-probes.so",
                read_bytes(BUILD_DIR "/libsps/probes/libsps-probes.so"));
    shell_ok("'my tools/sps' trace -q -- ./app recursion 10");
    assert_int_equal(folded_count(counted_calls(""), ";fib$"), 177);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(times_calls_on_either_clock),
        SCRATCH_TEST(shows_a_trace_in_every_view),
        SCRATCH_TEST(keeps_to_its_limits),
        SCRATCH_TEST(pauses_and_marks_as_the_program_says),
        SCRATCH_TEST(begins_in_mid_call_at_a_signal),
        SCRATCH_TEST(needs_no_privilege),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
