// version1_trace.sps is a real trace. Never record it again: it stands for users' files.
#include "tests/support/outputs.h"

#define SAMPLE " '" SOURCE_DIR "/tests/profile/version1_trace.sps'"

static const char *sorted_stacks(const char *options)
{
    return shell_ok("sps report --folded %s" SAMPLE " | LC_ALL=C sort", options);
}

TEST(its_sums_and_single_calls_read_as_ever)
{
    static const struct {
        const char *stack;
        int calls;
        int self;
    } rows[] = {
        { "main", 1, 4209233 },
        { "main;fail", 1, 1266 },
        { "main;fib", 1, 839 },
        { "main;request", 1, 86554 },
        { "main;request;fib", 1, 412 },
        { "main;request;fib;fib", 2, 233 },
        { "main;request;fib;fib;fib", 2, 66 },
        { "main;resume", 1, 4857 },
        { "worker", 1, 214 },
        { "worker;fib", 1, 204 },
        { "worker;fib;fib", 2, 1734 },
    };
    const char *calls = "", *times = "";
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        calls = textf("%sapp;%s %d\n", calls, rows[i].stack, rows[i].calls);
        times = textf("%sapp;%s %d\n", times, rows[i].stack, rows[i].self);
    }
    assert_string_equal(sorted_stacks("--calls"), calls);
    assert_string_equal(sorted_stacks(""), times);
    // A cut by time is made from the single calls.
    assert_string_equal(sorted_stacks("--calls --time 1ms..1s"), calls);
    assert_string_equal(sorted_stacks("--time 1ms..1s"), times);
    assert_int_equal(folded_count(sorted_stacks("--calls --marker request"), ""), 5);
    assert_matches(shell_ok("sps report --sequence" SAMPLE),
                   "0.113171912 .* fail +\\(no exit\\)\n +0.125935569 .* resume\n"
                   " +0.125944767 .* 3062 +main +\\(continued\\)");
}

TEST(its_facts_read_as_ever)
{
    yajl_val info = info_json(SAMPLE);
    assert_true(json_bool(info, "finished"));
    assert_int_equal(json_number(info, "processes"), 2);
    assert_int_equal(json_number(info, "threads"), 3);
    assert_int_equal(json_number(info, "trace.calls"), 14);
    assert_int_equal(json_number(info, "trace.probe_ns"), 56);
    assert_int_equal(json_number(info, "trace.missing_exits"), 1);
    assert_int_equal(json_number(info, "trace.missing_entries"), 1);
    assert_true(json_number(info, "paused_seconds") == 0.012761);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(its_sums_and_single_calls_read_as_ever),
        SCRATCH_TEST(its_facts_read_as_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
