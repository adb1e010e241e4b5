// From a real program's slow line to the proof of its fix.
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

#define SLOW_LINE "(100|[4-9][0-9]).[0-9]% +[0-9]+ .*// the slow line"

static void record(const char *flags, const char *output)
{
    shell_ok("gcc -O2 -g %s \"$PWD/src/phases.c\" -o app", flags);
    assert_status(shell("sps record -q -o %s ./app 700", output), 3);
}

static void record_first(void)
{
    shell_ok("mkdir src && cp $SRC/phases.c src");
    record("", "sps.data");
}

TEST(shows_lines_and_instructions)
{
    record_first();
    // steady_work() can be a fortieth of the time, and must have a sample.
    assert_status(shell("sps record -q -F 4999 ./app 700"), 3);
    assert_matches(shell_ok("sps report --lines"), "first_phase +/.*/src/phases.c:28$");
    const char *slow = shell_ok("sps report --annotate FIRST_PHASE");
    assert_matches(slow, SLOW_LINE);
    assert_matches(slow, HAS_CAPSTONE ? "[0-9a-f]+  u?div " : "without a disassembler");
    assert_matches(
        shell_ok("sps report --annotate steady_work"),
        "spin \\(inlined\\) in .*phases.c\n(.*\n)*.*% +[0-9]+ .*(the inlined line|turns--)");
    if (HAS_CAPSTONE)
        assert_matches(shell_ok("sps report --annotate one_round"),
                       "% +[0-9a-f]+  (call|bl) .*# first_phase");
}

TEST(never_shows_wrong_lines)
{
    record_first();
    const char *annotate = "sps report --annotate first_phase";
    shell_ok("mkdir moved && sed 's/$/\\r/' src/phases.c > moved/phases.c && rm src/phases.c");
    assert_matches(shell_ok("%s", annotate), "the source is missing.*\n.*--source-map");
    assert_matches(shell_ok("%s --source-map \"$PWD/src/=moved\"", annotate), SLOW_LINE "$");

    shell_ok("(echo; cat moved/phases.c) > src/phases.c && touch -d 2001-01-01 src/phases.c");
    const char *changed = shell_ok("%s --trust-sources", annotate);
    assert_matches(changed, "phases.c has changed since the recording");
    assert_no_match(changed, "sum");

    shell_ok("gcc -O1 src/phases.c -o app");
    if (HAS_CAPSTONE)
        assert_matches(shell_ok("%s", annotate), "app has changed since the recording");
    assert_no_match(shell_ok("%s", annotate), "div ");
}

TEST(doubts_a_source_that_is_newer_than_its_binary)
{
    shell_ok(
        "cp $SRC/phases.c . && gcc -O2 -g \"$PWD/phases.c\" -o app && touch -d 2001-01-01 app");
    assert_status(shell("sps record -q ./app 300"), 3);
    assert_matches(shell_ok("sps report --annotate first_phase"),
                   "has changed since app was built");
    assert_matches(shell_ok("sps report --annotate first_phase --trust-sources"), SLOW_LINE);
}

TEST(puts_the_fix_first)
{
    record_first();
    record("-DFIXED", "fixed.sps");
    assert_matches(shell_ok("sps diff sps.data fixed.sps"), "Verdict.*\n +-.* less +first_phase$");
}

TEST(finds_no_change_between_two_runs)
{
    shell_ok("gcc -O2 -g -DBY_FAULTS $SRC/labelled.c -o app");
    shell_ok(RECORD_FAULTS " -o first ./app && " RECORD_FAULTS " -o again ./app");
    assert_no_match(shell_ok("sps diff first again"), " (more|less)( {2}|$)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(shows_lines_and_instructions),
        SCRATCH_TEST(never_shows_wrong_lines),
        SCRATCH_TEST(doubts_a_source_that_is_newer_than_its_binary),
        SCRATCH_TEST(puts_the_fix_first),
        SCRATCH_TEST(finds_no_change_between_two_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
