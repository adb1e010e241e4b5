// Hardware events on an emulated CPU, which takes two cycles for each instruction; and tracepoints.
#include "tests/end_to_end/in_guest/guest.h"

static void build(void)
{
    shell_ok("gcc -O2 -static $SRC/two_measures.c -o app");
}

TEST(cycles_and_instructions_give_their_ratio)
{
    build();
    const struct job *job =
        shell("sps record --no-inline -e cycles,instructions -c 2000000 -- ./app");
    assert_status(job, 0);
    print_message("%s%s", job->err, shell_ok("sps report --limit 3"));
    assert_matches(shell_ok("sps report"), " 0\\.(4[5-9]|5[0-5]) +compute");
    assert_no_match(job->err, "scaled");
}

TEST(the_summary_has_the_counters_unasked)
{
    build();
    assert_matches(shell("sps record " THRIFTY " -- ./app")->err,
                   "cycles, .* 0\\.(4[5-9]|5[0-5]) instructions/cycle");
}

TEST(a_tracepoint_is_counted_exactly)
{
    build();
    shell_ok("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing");
    shell_ok("sps record " THRIFTY
             " -e cpu-clock,syscalls:sys_enter_madvise --stack-bytes 1K -- ./app 1");
    assert_int_equal(folded_count(folded_report("--measure syscalls:sys_enter_madvise"), ";fault"),
                     1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(cycles_and_instructions_give_their_ratio),
        SCRATCH_TEST(the_summary_has_the_counters_unasked),
        SCRATCH_TEST(a_tracepoint_is_counted_exactly),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
