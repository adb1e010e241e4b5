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

/** Each counts instructions, and the CPU has six counters: unscaled, a third would be missing. */
TEST(events_that_take_turns_are_scaled_and_say_so)
{
    build();
    const char *pmu = shell_ok("cd /sys/bus/event_source/devices; printf %%s armv8*");
    const char *const names[] = { "instructions:u",
                                  "r8:u",
                                  "r08:u",
                                  "r008:u",
                                  "r0008:u",
                                  "r00008:u",
                                  "r000008:u",
                                  textf("%s/event=8/u", pmu),
                                  textf("%s/inst_retired/u", pmu) };
    const char *options = "";
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        options = textf("%s -e %s", options, names[i]);
    shell_ok("sps record " THRIFTY " -- ./app");
    double alone = json_number(info_json(""), "totals.instructions");
    const struct job *job = shell("sps record --no-inline %s -c 1000000 -- ./app", options);
    assert_matches(job->err, "took turns .* scaled");
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        yajl_val table = json_parse(shell_ok("sps report --json --measure %s", names[i]));
        assert_in_range(json_number(table, "total"), alone * 0.8, alone * 1.2);
    }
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
        SCRATCH_TEST(events_that_take_turns_are_scaled_and_say_so),
        SCRATCH_TEST(the_summary_has_the_counters_unasked),
        SCRATCH_TEST(a_tracepoint_is_counted_exactly),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
