// The screens on traces whose every call is known, and on stacks that have no times.
#include "tests/page/fixtures.h"
#include "tests/tui/tmux.h"

static void browse(int columns, const char *file)
{
    assert_ok(write_fixtures());
    terminal_start(columns, 24, textf("sps report --tui %s", file));
}

static void quit(void)
{
    press("q");
    await_screen("^status 0\nsane$");
}

TEST(shows_calls_and_their_times)
{
    browse(80, "trace.sps");
    await_screen("26 calls +probes 20 ns a call +1 exit repaired");
    await_screen("Self[^ ]+ +Time +Total +Calls +Mean +Longest +Function");
    await_screen("^> 34.9% +6.80 ms +6.80 ms +4 +1.70 ms +3.20 ms +reply$");
    press("F6 F6 F6 F6");
    await_screen("Calls.*\n>.* 12 +100 us +100 us +parse\n(.*\n)+.* 12 calls +serve$");
    press("c");
    await_screen("12 +100 us +100 us +called by serve\n>.* 12 +100 us +100 us +parse$");
    press("2 / s e r Enter");
    await_screen("^> 51.3% +10.0 ms +2.00 ms +4 +2.50 ms +4.00 ms .*serve$");
    press("5");
    await_screen("^> 76.9% +15.0 ms +21 +10 +10 +app +reply$");
    quit();
}

TEST(lists_single_calls_in_order)
{
    browse(80, "trace.sps");
    await_screen("8 Order");
    press("8");
    await_screen("^> +0.011700 +3.20 ms +3.20 ms +10 +reply \\(no exit\\)\n.* 11 +- run$");
    press("Left Left");
    await_screen("^> +0.011000 +4.00 ms +500 us +10 +\\+ serve\n.* run$");
    press("/ f i b Enter n");
    await_screen("^> +0.003000 +2.50 ms .* 11 +- fib$");
    press("e");
    await_screen("^> +0.002500 +3.50 ms .* fib$");
    press("Home Down Enter");
    await_screen(
        "- main\n>.*- serve\n(.* parse\n){3}.* reply\n(.*\n)+ Filter: time 2.00 ms..3.00 ms");
    quit();
}

TEST(looks_inside_a_call_where_there_are_too_many)
{
    browse(120, "large.sps");
    await_screen("210,000 +15 ns +22 ns .*~tiny +app$");
    press("8");
    await_screen("The 200,000 longest of 210,011 calls");
    press("Left Enter");
    assert_no_match(await_screen("^>.*- round\n(.*\n)+ Filter: time"), "longest of");
    quit();
}

TEST(makes_up_no_times_for_imported_stacks)
{
    shell_ok("printf 'main;a 1.5\\nmain;b 20\\n' | sps import -q -");
    terminal_start(80, 24, "sps report --tui");
    assert_no_match(await_screen("21.5 samples\n folded stacks, with no times"), "History|Order");
    press("5");
    assert_no_match(await_screen("Hottest function"), "PID");
    press("6");
    await_screen("Folded stacks have no times");
    quit();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(shows_calls_and_their_times),
        SCRATCH_TEST(lists_single_calls_in_order),
        SCRATCH_TEST(looks_inside_a_call_where_there_are_too_many),
        SCRATCH_TEST(makes_up_no_times_for_imported_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
