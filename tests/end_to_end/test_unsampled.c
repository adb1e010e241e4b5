// CPU time that gives an ordinary user no samples is still counted, and shown.
#include <math.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"
#include "tests/support/steal.h"

/** Adds up the output of bash's `times`, which is that of getrusage(). */
static double reported_seconds(const char *times)
{
    double total = 0;
    for (char *rest = strchr(times, 'm'); rest; rest = strchr(rest, 'm'))
        total += strtod(rest + 1, &rest);
    return total;
}

static void record(const char *script, const char *cause)
{
    shell_drop_privileges();
    double stolen_before = stolen_seconds();
    // Without the loop, there is now and then no sample at all, and so no view to check.
    const struct job *recording = shell(
        "LC_ALL=C sps record -- bash -c 'for i in {1..20000}; do :; done; %s; times'", script);
    double stolen = stolen_seconds() - stolen_before;
    assert_status(recording, 0);
    yajl_val info = info_json("");
    double expected = reported_seconds(recording->out);
    double counted = json_number(info, "cpu_seconds");
    if (counted < 0.9 * expected || counted - stolen > 1.1 * expected)
        FAIL("%g s of CPU time, but getrusage() gives %g s", counted, expected);
    double sampled = json_number(json_parse(shell_ok("sps report --json --root .")), "total") / 1e9;
    assert_true(fabs(sampled + json_number(info, "unsampled_cpu_seconds") - counted) < 0.01);
    if (json_bool(info, "kernel_sampled"))
        return;

    const char *row = textf("%% .*\\[unsampled: %s]", cause);
    assert_matches(recording->err, "of the CPU time .* is unsampled\n.*as root");
    assert_matches(shell_ok("sps report"), row);
    assert_matches(shell_ok("sps report --tree"), row);
}

TEST(time_in_the_kernel)
{
    record("dd if=/dev/zero of=/dev/null bs=1M count=20000", "kernel");
}

TEST(processes_shorter_than_a_period)
{
    record("for i in {1..500}; do /bin/true; done", "kernel, short processes");
}

TEST(another_event_is_shown_in_its_own_unit)
{
    shell_drop_privileges();
    shell_ok("sps record -e page-faults -- perl -e '$x = q(a) x 40e6'");
    static const char *const views[] = { "--flat", "--tree", "--callers", "--threads", "--lines" };
    for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
        const char *view = shell_ok("sps report %s", views[i]);
        assert_matches(view, "[0-9] page-faults");
        assert_no_match(view, "%.* [mu]s |unsampled");
    }
}

TEST(a_period_takes_one_sample_in_so_many_events)
{
    write_text("app.c", "#include \"faults.h\"\nint main(void) { make_samples(6); }\n");
    shell_ok("gcc -I$SRC app.c -o app");
    shell_drop_privileges();
    const struct job *job = shell(RECORD_FAULTS " -- ./app");
    assert_matches(job->err, "sampling one in 1000 faults");
    assert_matches(job->err, "^sps: 6 samples.* 6,000 page-faults");
    assert_matches(job->err, "with a smaller -c");
    assert_matches(shell_ok("sps info"), "^Source +perf: page-faults, one in 1000, ");
    assert_share(folded_report(""), "^app;_start;.*;main$", 1, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(time_in_the_kernel),
        SCRATCH_TEST(processes_shorter_than_a_period),
        SCRATCH_TEST(another_event_is_shown_in_its_own_unit),
        SCRATCH_TEST(a_period_takes_one_sample_in_so_many_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
