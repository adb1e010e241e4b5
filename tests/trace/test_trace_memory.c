// The recorder's memory does not grow with the length of a trace.
#include "base/macros.h"
#include "tests/trace/helpers.h"

static double peak_bytes(const char *scene, double calls)
{
    shell_ok("sps trace -q -- ./app %s", scene);
    yajl_val info = info_json("");
    assert_int_equal(trace_fact(info, "calls"), calls + 2);
    return json_number(info, "profiler.peak_rss_bytes");
}

TEST(stays_flat_as_calls_add_up)
{
    build_app("gcc");
    double brief = peak_bytes("recursion 29", 1664079);
    assert_in_range(peak_bytes("recursion 33", 11405773), 0, brief + 4 * MIB);
}

TEST(stays_flat_as_stacks_add_up)
{
    build_app("gcc");
    // The peak depends on how many come in the last round. All would take 256 MiB and more.
    assert_in_range(peak_bytes("stacks 21", (1 << 22) - 1), 0, 128 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(stays_flat_as_calls_add_up),
        SCRATCH_TEST(stays_flat_as_stacks_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
