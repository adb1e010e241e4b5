// Programs that a plain timer gets wrong, as an ordinary user with the smallest rings.
#include "tests/support/outputs.h"

static const char *record(const char *source, const char *options, const char *command)
{
    shell_ok("gcc -O2 -pthread $SRC/%s -o app", source);
    shell_become_new_user();
    return shell_ok("ulimit -l 0; sps record -q %s -- %s", options, command);
}

/** The clock that a program reads also counts the kernel's work, which this user can't sample. */
static void assert_time_shown(const char *function, double ms)
{
    double lost = json_number(info_json(""), "lost_samples");
    uint64_t count = folded_count(folded_report(""), function);
    assert_count(count, 0.8 * ms > lost ? 0.8 * ms - lost : 0, 1.1 * ms);
}

TEST(a_parent_of_short_threads_keeps_its_samples)
{
    const char *truth = record("brood.c", "", "taskset -c 0 ./app thread 300 20 500");
    assert_time_shown(";in_parent", strtod(truth, NULL));
}

static void check_children(const char *command)
{
    const char *truth = record("brood.c", "", command);
    assert_time_shown(";in_child", strtod(strchr(truth, ' '), NULL));
}

TEST(processes_shorter_than_a_period_get_their_time)
{
    check_children("./app fork 100 400 500");
}

TEST(so_do_threads)
{
    check_children("./app thread 100 400 500");
}

TEST(a_program_in_step_with_the_rate_gets_its_shares)
{
    record("shares.c", "-F 1000", "./app 1000000 1");
    assert_likely_share(folded_report(""), ";takes_50", 0.45, 0.55);
}

TEST(a_crowd_of_busy_threads_gets_its_shares)
{
    record("throng.c", "", "./app 400 1500");
    assert_likely_share(folded_report("--focus '^(first|second)$'"), ";first", 0.65, 0.85);
    yajl_val info = info_json("");
    assert_true(json_number(info, "unsampled_cpu_seconds") <
                json_number(info, "cpu_seconds") * 0.6);
}

TEST(a_burst_of_page_faults_weighs_what_it_counts)
{
    write_text("app.c", "#include \"faults.h\"\n"
                        "__attribute__((noipa)) void burst(void) { make_samples(4); }\n"
                        "int main(void) { burst(); }\n");
    shell_ok(
        "gcc -O2 -I$SRC app.c -o app && sps record -q -e page-faults --stack-bytes 4K -- ./app");
    yajl_val rows = json_get(json_parse(shell_ok("sps report --json --no-inline")), "rows");
    yajl_val first = YAJL_GET_ARRAY(rows)->values[0];
    assert_string_equal(json_string(first, "function"), "burst");
    assert_in_range(json_number(first, "self"), 4000 - 41, 4000 + 2 * 41);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_parent_of_short_threads_keeps_its_samples),
        SCRATCH_TEST(processes_shorter_than_a_period_get_their_time),
        SCRATCH_TEST(so_do_threads),
        SCRATCH_TEST(a_program_in_step_with_the_rate_gets_its_shares),
        SCRATCH_TEST(a_crowd_of_busy_threads_gets_its_shares),
        SCRATCH_TEST(a_burst_of_page_faults_weighs_what_it_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
