// sps-top on a real program.
#include <signal.h>

#include "tests/support/outputs.h"
#include "tests/tui/tmux.h"

#define ON_TOP(name) "Module.*\n.* " name " +app$"

static void build_app(void)
{
    shell_ok("cp -p $SRC/phases.c . && gcc -O2 -g \"$PWD/phases.c\" -o app");
    shell_drop_privileges();
}

static struct job *start_app(void)
{
    build_app();
    struct job *app = job_start("exec ./app");
    wait_until(matches(job_output(app), "started"));
    return app;
}

static struct job *watch_app(void)
{
    struct job *app = start_app();
    terminal_start(
        80, 24, textf("sh -c 'echo $$ > top.pid; exec sps-top --interval 200ms -p %d'", app->pid));
    await_screen("ready +[0-9,]+ samples/s(.*\n)+.*" ON_TOP("first_phase"));
    return app;
}

TEST(follows_a_change_of_phase)
{
    const struct job *app = watch_app();
    await_screen("Callers of first_phase\n 100.0% .* one_round$");
    press("Home");
    kill(app->pid, SIGUSR1);
    await_screen(ON_TOP("second_phase"));
    await_screen("^> +\\. +\\. +\\. .* first_phase ");
    press("r");
    await_screen("^> +[0-9.]+% .* first_phase ");
    press("z");
    assert_no_match(await_screen("^>.* second_phase "), "first_phase");
    press("q");
    await_screen("^status 0\nsane$");
    assert_true(job_is_running(app));
}

TEST(the_first_screen_claims_nothing_about_the_target)
{
    terminal_start(80, 24, textf("sps-top --interval 1h -p %d", start_app()->pid));
    assert_no_match(await_screen("Quit"), "last 1 ns|not using the CPU");
}

TEST(leads_to_the_slow_line_with_one_key)
{
    watch_app();
    press("Enter");
    await_screen("^> +[0-9.]+% +[0-9.]+% +28 +for \\(unsigned long i = 1");
    press("a");
    await_screen("Machine code of first_phase(.*\n)+>.*# phases.c:28");
    for (const char *tab = "32456"; *tab; tab++) {
        press(textf("%c", *tab));
        await_screen(textf("\\[%c (.*\n)+.*%s", *tab, *tab == '6' ? "sps:ready" : "first_phase"));
    }
    press("C-c");
    await_screen("status 0\nsane$");
}

TEST(pauses_saves_and_outlives_its_target)
{
    const struct job *app = watch_app();
    press("p");
    await_screen("paused");
    kill(app->pid, SIGUSR1);
    press("S C-u s e e n Enter");
    await_screen("Saved seen(.*\n)*");
    assert_matches(screen_text(), ON_TOP("first_phase"));
    assert_matches(shell_ok("sps report --annotate first_phase seen"), "% +28 .*the slow line");
    press("p");
    await_screen(ON_TOP("second_phase"));
    kill(app->pid, SIGKILL);
    await_screen("target exited(.*\n)+.* second_phase ");
    press("q");
    await_screen("^status 0\nsane$");
}

TEST(gives_the_terminal_back_on_a_signal)
{
    watch_app();
    assert_string_equal(tmux("display -p '#{alternate_on}'"), "1\n");
    shell_ok("kill $(cat top.pid)");
    await_screen("^status 0\nsane$");
    assert_string_equal(tmux("display -p '#{alternate_on}#{cursor_flag}#{mouse_any_flag}'"),
                        "010\n");
}

TEST(holds_back_a_launched_programs_output)
{
    build_app();
    terminal_start(80, 24, "sps-top --wall -- sh -c './app 500; cat; exit 7'");
    assert_no_match(await_screen("wall time.*\n exited with 7(.*\n)+.* first_phase "), "started");
    press("w");
    await_screen("CPU time(.*\n)+.*" ON_TOP("first_phase"));
    press("q");
    await_screen("^started\nstatus 7\nsane$");
}

TEST(offers_the_users_processes)
{
    const struct job *app = start_app();
    terminal_start(80, 24, "sps-top");
    await_screen("Choose a process");
    tmux("send-keys -l '%d ./app'", app->pid);
    await_screen(textf("^> +%d .* \\./app\n\n(.*\n)+.*search: %d ./app", app->pid, app->pid));
    press("Enter");
    await_screen(ON_TOP("first_phase"));
    press("q");
    await_screen("^status 0\nsane$");
}

TEST(prints_refreshes_as_text)
{
    const struct job *app = start_app();
    const char *text = shell_ok("sps-top --batch -n 3 --interval 300ms -p %d | tee out", app->pid);
    assert_matches(text, "^ready; [0-9,]+ samples/s");
    assert_matches(text, ON_TOP("first_phase"));
    assert_string_equal(shell_ok("grep -c '^sps-top at' out"), "3\n");

    assert_status(shell("sps top --batch ./app 100"), 3);
    const struct job *brief = shell("sps top -n 1 --interval 100ms -- ./app");
    assert_status(brief, 0);
    assert_status(shell("pgrep -s %d -x app", brief->pid), 1);
    assert_status(shell("sps-top --batch ./missing"), 127);
    const struct job *blind = shell("sps-top -p %d", app->pid);
    assert_status(blind, 1);
    assert_matches(blind->err, "not a terminal\n.*--batch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(follows_a_change_of_phase),
        SCRATCH_TEST(the_first_screen_claims_nothing_about_the_target),
        SCRATCH_TEST(leads_to_the_slow_line_with_one_key),
        SCRATCH_TEST(pauses_saves_and_outlives_its_target),
        SCRATCH_TEST(gives_the_terminal_back_on_a_signal),
        SCRATCH_TEST(holds_back_a_launched_programs_output),
        SCRATCH_TEST(offers_the_users_processes),
        SCRATCH_TEST(prints_refreshes_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
