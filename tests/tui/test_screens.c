// Every screen of `sps report --tui`, on a profile whose every sample is known.
#include "profile/file/writer.h"
#include "tests/profile/sketch_locks.h"
#include "tests/tui/tmux.h"

static void browse(int columns, int lines, const char *environment)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    thread_id first = sketch_thread(profile, "app", 10, 10);
    thread_id second = sketch_thread(profile, "worker", 10, 11);
    sketch_samples(profile, first, "main|parse|lex/next", 500);
    sketch_samples(profile, first, "main|walk|walk|visit|計算", 150);
    sketch_samples(profile, first, "main|\033[2Jevil", 50);
    sketch_samples(profile, second, "run|void sort<int>(int*)", 300);
    profile_mark(profile, "sps:module", "libfoo.so", 0, 5 * NS_PER_MS);
    profile_note(profile, NOTE_RECORDING, 0, "the moon was full", "wait a week");
    assert_ok(profile_save(profile, "sps.data"));
    terminal_start(columns, lines, textf("%s sps report --tui", environment));
    await_screen("^> 50.0% +500 ms +50.0% .* next +app$");
}

static void quit(void)
{
    press("q");
    await_screen("^status 0\nsane$");
}

TEST(sorts_searches_and_filters_hotspots)
{
    browse(80, 24, "");
    await_screen("Callers of next\n 100.0% +500 ms +lex$");
    await_screen("1,000 samples +0 lost +stacks 100.0% complete +1 note");
    await_screen(" \\\\x1b\\[2Jevil ");
    press("Down");
    await_screen("^> 30.0% .* sort (.*\n)+ void sort<int>\\(int\\*\\) in app$");
    press("F6");
    await_screen("Module\n .* 70.0% .* main (.*\n)+> 30.0% .* sort ");
    press("/ V i");
    await_screen("^>.* visit (.*\n)+Search: Vi$");
    press("Enter n");
    await_screen("^>.*evil ");
    press("x");
    assert_no_match(await_screen("950 ms CPU time(.*\n)+ Filter: ignore .*evil"), "evil +app");
    press("F4 '(' Enter");
    await_screen("bad regular expression");
    press("F4 z z Enter");
    await_screen("No sample matches the filter");
    press("u F4 w a l k Enter");
    await_screen("^.100.0% +150 ms .* 計算 ");
    press("BSpace");
    await_screen("1.00 s CPU time");
    quit();
}

TEST(hides_frames_and_starts_stacks_anew)
{
    browse(80, 24, "");
    press("H");
    await_screen("^.* 50.0% +500 ms +50.0% .* lex (.*\n)+ Filter: hide next ");
    press("2 / p a r s e Enter o");
    await_screen(
        "^.100.0% .* - parse\n.*100.0% +(↳ |\\\\_) +lex\n(.*\n)+ Filter: root parse, hide next");
    press("m");
    await_screen("Filter: root parse, mine, hide next");
    press("u");
    assert_no_match(await_screen("1.00 s CPU time"), "Filter");
    quit();
}

TEST(says_that_an_interpreted_function_has_no_machine_code)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10), "count_words", 100);
    vector_last(&profile->frames).kind = FRAME_KIND_INTERPRETED;
    assert_ok(profile_save(profile, "sps.data"));
    terminal_start(80, 24, "sps report --tui");
    await_screen("count_words");
    press("s a");
    await_screen("count_words has no machine code");
    quit();
}

TEST(folds_the_tree_both_ways)
{
    browse(80, 24, "");
    press("2");
    assert_no_match(await_screen("^> 70.0% .*- main\n(.*\n)+.* 15.0% .*\\+ walk$"), "visit");
    press("e");
    await_screen("^> 50.0% +500 ms +50.0% .* next$");
    press("Down Right");
    await_screen("^>.*- walk\n.*- walk\n.*- visit\n.* 計算$");
    press("R");
    await_screen("^>.*- walk\n.* visit$");
    press("Home Left");
    await_screen("^>.*\\+ main\n.* run$");
    press("/ l e x Enter");
    await_screen("^>.* lex$");
    press("I e");
    await_screen("Bottom-up.*\n.*- next\n.*- lex\n.*- parse\n>.* main$");
    quit();
}

TEST(walks_from_callees_to_callers)
{
    browse(80, 24, "");
    press("c");
    await_screen("called by lex\n>.*  next$");
    press("Up Enter");
    await_screen("called by parse\n>.*  lex\n.*calls +next$");
    press("s");
    await_screen("lex in /nowhere/app.c\n.*the source is missing");
    press("Escape");
    await_screen("\\[3 Calls\\]");
    quit();
}

TEST(zooms_the_flame_graph)
{
    browse(80, 24, "LC_ALL=C");
    press("4");
    await_screen("^>all\n\\|main {51}\\|run\n\\|parse {34}\\|walk {7}\\|");
    press("Down Down Right");
    await_screen("15.0% total \\(150 ms\\).*: walk$");
    press("Enter");
    await_screen("^\\|main\n>walk\n\\|walk\n\\|visit$");
    press("-");
    await_screen("^\\|main +\\|run$");
    drag(5, 70, 70);
    await_screen("30.0% total .*: run$");
    quit();
}

TEST(filters_by_thread_and_time)
{
    browse(200, 60, "");
    press("5");
    await_screen("^> 70.0% +700 ms +10 +10 +app +next\n +30.0% +300 ms +10 +11 +worker +sort$");
    press("Down Enter");
    await_screen("^>100.0% .* sort (.*\n)+ Filter: thread 11");
    press("u 6 End");
    await_screen("^ worker 11 {100,}.*█(.*\n)+ At 0 s: sps:module for 5.00 ms +libfoo.so$");
    press("'>' '[' '>' ']' 2");
    assert_no_match(await_screen("^.100.0% .* next\n(.*\n)+ Filter: time 56.5 ms..119 ms"), "run");
    press("6");
    await_screen("\\[6 Timeline\\]");
    drag(6, 170, 190);
    await_screen("Filter: time 8[0-9]+ ms..9");
    drag(2, 3, 3);
    await_screen("\\[1 Hotspots\\](.*\n)+>100.0% .* sort ");
    quit();
}

TEST(explains_itself)
{
    browse(80, 24, "");
    drag(23, 2, 2);
    await_screen(
        "Hotspots\n +Enter Right +source of the selected function(.*\n)+ +F1 h \\? +this help");
    press("End");
    await_screen("Mouse");
    press("i");
    await_screen("Note: the moon was full\n wait a week");
    press("i w");
    await_screen("\\[1 Hotspots\\](.*\n)+.*--wall");
    tmux("resize-window -x 40 -y 8");
    await_screen("too small");
    press("1 2 3 4 5 6 7 1");
    tmux("resize-window -x 150 -y 40");
    await_screen("^> 50.0% .* next {60,}app$");
    quit();
}

TEST(lines_up_wide_characters)
{
    browse(80, 24, "");
    await_screen(" next {30}app\n(.*\n)*.* 計算 {30}app$");
    assert_matches(tmux("capture-pane -p -e"), "\033\\[3[0-7]m");
    quit();
}

TEST(needs_no_colour_or_unicode)
{
    browse(80, 24, "NO_COLOR=1 LC_ALL=C");
    for (int tab = '1'; tab <= '7'; tab++) {
        press(textf("%c", tab));
        await_screen(textf("\\[%c ", tab));
        const char *screen = tmux("capture-pane -p -e");
        assert_no_match(screen, "\033\\[([0-9]+;)*[34][0-8]");
        for (; *screen; screen++)
            assert_in_range((unsigned char)*screen, 1, 127);
    }
    quit();
}

TEST(survives_any_keys)
{
    static const char *const keys[] = {
        "1",    "2",     "3",     "4",   "5",      "6",   "7",         "Up", "Down",
        "Left", "Right", "Enter", "End", "Space",  "e",   "f",         "x",  "u",
        "I",    "R",     "L",     "a",   "n",      "N",   "h",         "i",  "+",
        "'*'",  "'['",   "']'",   "'>'", "BSpace", "Tab", "/ a Enter",
    };
    browse(64, 12, "");
    uint64_t seed = 1;
    for (int round = 0; round < 10; round++) {
        char *line = textf("u");
        for (int i = 0; i < 200; i++)
            line = textf("%s %s", line, keys[random_below(&seed, ARRAY_SIZE(keys))]);
        press(line);
    }
    quit();
}

TEST(shows_locks_and_their_holders)
{
    SCOPED(profile_guard) struct profile *profile = sketch_locks();
    assert_ok(profile_save(profile, "sps.data"));
    terminal_start(80, 24, "sps report --tui");
    await_screen("8 Locks");
    press("8");
    await_screen("^> +400 ms +mutex cache\n.*waits in update.*\n +300 ms +75.0% held by flusher in "
                 "flush .blocked: fsync");
    press("F4 r e s t Enter");
    await_screen("^> +1.00 s +condition 0x8000$");
    quit();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(sorts_searches_and_filters_hotspots),
        SCRATCH_TEST(hides_frames_and_starts_stacks_anew),
        SCRATCH_TEST(says_that_an_interpreted_function_has_no_machine_code),
        SCRATCH_TEST(folds_the_tree_both_ways),
        SCRATCH_TEST(walks_from_callees_to_callers),
        SCRATCH_TEST(zooms_the_flame_graph),
        SCRATCH_TEST(filters_by_thread_and_time),
        SCRATCH_TEST(shows_locks_and_their_holders),
        SCRATCH_TEST(explains_itself),
        SCRATCH_TEST(lines_up_wide_characters),
        SCRATCH_TEST(needs_no_colour_or_unicode),
        SCRATCH_TEST(survives_any_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
