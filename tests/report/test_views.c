// The text views and the diff, on profiles whose every sample is known.
#include "profile/file/writer.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

static void save(struct profile *profile, const char *path)
{
    assert_ok(profile_save(profile, path));
    profile_destroy(profile);
}

static struct profile *small_profile(void)
{
    struct profile *profile = sketch_profile();
    thread_id first = sketch_thread(profile, "app", 10, 10);
    thread_id second = sketch_thread(profile, "worker", 10, 11);
    sketch_samples(profile, first, "main|parse|lex/next", 500);
    sketch_samples(profile, first, "main|even|odd|even|odd|even", 200);
    sketch_samples(profile, second, "run|void sort<int>(int*)", 200);
    sketch_samples(profile, second, "run|void sort<char>(char*)", 100);
    return profile;
}

static void assert_refused(const char *command, int status, const char *pattern)
{
    const struct job *job = shell("%s", command);
    assert_status(job, status);
    assert_string_equal(job->out, "");
    assert_matches(job->err, pattern);
}

TEST(shows_each_view)
{
    save(small_profile(), "sps.data");
    const char *flat = shell_ok("sps report");
    assert_matches(flat, "^1,000 samples at 1000 Hz: 1.00 s of CPU time in 1.00 s, 2 threads$");
    assert_matches(flat, "Module\n +50.0% +500 ms +50.0% +500 ms +next +app$");
    assert_matches(flat, "20.0% +200 ms +20.0% +200 ms +even ");
    assert_matches(shell_ok("sps report --tree"),
                   "70.0% .*  main\n.*  \\|-parse > lex\n.*50.0%  \\| `-next\n");
    assert_matches(shell_ok("sps report --callers"), "50.0%  next\n.*  `-lex < parse < main\n");
    assert_matches(shell_ok("sps report --threads"), "30.0% +300 ms +300 +10 +11 +worker +sort$");
    assert_matches(shell_ok("sps report --lines"), "50.0% +500 ms +50.0% +next +/nowhere/app.c:1$");
    assert_matches(shell_ok("sps report --sort total -n 1"),
                   "Module\n.* main .*\n7 more functions: --limit");
    assert_matches(shell_ok("sps info"), "complete +100.0% +1,000");
    assert_int_equal(json_number(info_json(""), "stacks.complete"), 1000);
}

TEST(says_once_that_a_profile_is_unfinished_however_many_notes_it_has)
{
    struct profile *profile = small_profile();
    profile->facts.finished = false;
    profile->facts.cpu_ns /= 2; // it is counted less often than samples are written
    profile->facts.lost_samples[MAIN_MEASURE] = profile->facts.lost_records =
        profile->facts.lost_markers = 1;
    profile->facts.throttles = profile->facts.plan.unwatched_cpus = 1;
    save(profile, "sps.data");
    assert_string_equal(shell_ok("sps report 2>&1 | grep -c finish"), "1\n");
    assert_string_equal(shell_ok("sps report --folded 2>&1 | grep -c finish"), "1\n");
    assert_string_equal(shell_ok("sps diff sps.data sps.data 2>&1 | grep -c finish"), "2\n");
    assert_matches(shell_ok("sps report"), "1.00 s of CPU time");
}

TEST(a_trace_tells_of_dropped_markers_too)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->kind = MEASURE_CALLS;
    profile->facts.lost_markers = 1;
    save(profile, "sps.data");
    assert_matches(shell_ok("sps info"), "^Note: 1 marker dropped");
}

TEST(the_idle_pid_can_be_chosen)
{
    struct profile *profile = small_profile();
    sketch_samples(profile, sketch_thread(profile, "[idle]", 0, 0), "halt", 3);
    save(profile, "sps.data");
    assert_string_equal(folded_report("--pid 0"), "[idle];halt 3\n");
}

TEST(folds_stacks_under_each_filter)
{
    save(small_profile(), "sps.data");
    assert_string_equal(folded_report(""), "app;main;parse;lex;next 500\n"
                                           "app;main;even;odd;even;odd;even 200\n"
                                           "worker;run;sort 300\n");
    assert_string_equal(folded_report("--no-inline --focus lex"), "app;main;parse;lex 500\n");
    assert_string_equal(folded_report("--collapse-recursion --pid 10 --ignore '^(run|lex)$'"),
                        "app;main;even;odd;even 200\n");
    assert_string_equal(
        folded_report("--full-names --thread 11 --time 850MS.."),
        "worker;run;void sort<int>(int*) 50\nworker;run;void sort<char>(char*) 100\n");
    assert_string_equal(folded_report("--min 40% -i - < sps.data"),
                        "app;main;parse;lex;next 500\n");
}

TEST(keeps_names_inert)
{
    struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "a;b\n", 1, 1);
    profile_add_argument(profile, "\033[2J\"\377\n", false);
    sketch_samples(profile, thread, "x;y|\033[31m\n\377計", 1);
    sketch_samples(profile, thread, "x:y|\033[31m\n\377計", 2);
    profile_mark(profile, "\033[H", "\033[H", 0, 1);
    save(profile, "sps.data");
    assert_string_equal(folded_report(""), "a:b\\x0a;x:y;\\x1b[31m\\x0a\\xff計 3\n");
    static const char *const commands[] = {
        "report",           "report --tree",          "report --callers",      "report --lines",
        "report --threads", "report --markers",       "report --annotate x:y", "info",
        "info --json",      "diff sps.data sps.data",
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        assert_null(strpbrk(shell_ok("sps %s", commands[i]), "\033\377"));
    assert_string_equal(
        YAJL_GET_STRING(YAJL_GET_ARRAY(json_get(info_json(""), "command"))->values[0]),
        "\\x1b[2J\"\\xff\n");
}

TEST(many_notes_of_one_kind_become_one)
{
    struct profile *profile = small_profile();
    for (int i = 1; i <= 300; i++) {
        profile_note(profile, NOTE_NAMES, 0, textf("/tmp/perf-%d.map belongs to another user", i),
                     "remove it");
        module_id module = profile_add_module(profile, textf("/lib/lib%d.so", i), "");
        profile_note(profile, NOTE_STACKS, module, "it has no CFI", "rebuild it")->samples =
            i == 9 ? 101 : 1;
        if (i <= 3)
            profile_note(profile, NOTE_STACKS, module, "its CFI is damaged", "rebuild it");
    }
    save(profile, "sps.data");
    assert_string_equal(
        shell_ok("sps info | sed -n 's/^Note: //p'"),
        "/tmp/perf-1.map belongs to another user; likewise 299 more\n"
        "lib9.so: it has no CFI; likewise 299 more: lib1.so, lib2.so, ... (40.0% of the samples)\n"
        "lib1.so: its CFI is damaged\nlib2.so: its CFI is damaged\nlib3.so: its CFI is damaged\n");
}

TEST(shows_what_no_sample_does)
{
    struct profile *profile = small_profile();
    profile->facts.cpu_ns = 2 * NS_PER_SECOND;
    profile->facts.lost_samples[MAIN_MEASURE] = 100;
    profile_add_frame(profile, FRAME_KIND_NATIVE, 1, 0x10,
                      0x10); // it has no name, but no weight either
    profile_note(profile, NOTE_NAMES, 1, "it is stripped", "install its symbols");
    profile_note(profile, NOTE_STACKS, 1, "it has no CFI", "rebuild it")->samples = 100;
    save(profile, "sps.data");
    const char *tree = shell_ok("sps report --tree");
    assert_matches(tree, "45.0% +900 ms .*\\[unsampled: kernel\\]");
    assert_matches(tree, "5.0% +100 ms .*\\[unsampled: lost\\]");
    assert_matches(tree, "35.0% .* main$");
    assert_matches(tree,
                   "^Note: 100 samples lost.*is unsampled; and 1 more \\(see 'sps info'\\)\n\n");
    const char *info = shell_ok("sps info");
    assert_matches(info, "50.0% of the CPU time \\(1.00 s\\) is unsampled\n.*--wall");
    assert_matches(info, "app: it has no CFI \\(10.0% of the samples\\)\n +rebuild it");
    assert_no_match(info, "stripped");
    assert_no_match(folded_report(""), "unsampled");
    assert_float_equal(json_number(info_json(""), "unsampled_cpu_seconds"), 1, 1e-6);
}

TEST(blames_a_cause_only_for_its_part_of_the_unsampled_time)
{
    struct profile *profile = small_profile();
    profile->facts.cpu_ns = 2 * NS_PER_SECOND;
    profile->facts.lost_samples[MAIN_MEASURE] = 400;
    save(profile, "sps.data");
    assert_matches(shell_ok("sps info"),
                   "\\(1.00 s\\) is unsampled; as for 600 ms of that:\n +It went to the kernel");

    profile = small_profile();
    profile->facts.cpu_ns = 2 * NS_PER_SECOND;
    profile->facts.lost_samples[MAIN_MEASURE] = 700;
    profile_add_wall_time(profile);
    save(profile, "sps.data");
    assert_matches(shell_ok("sps info"), "as for 700 ms of that:\n +Its samples were lost");
}

static void add_truncated_samples(struct profile *profile, size_t depth, size_t count)
{
    stack_id stack = STACK_TRUNCATED;
    while (depth--)
        stack = profile_intern_stack(profile, stack, FRAME_BUILT_IN_COUNT);
    while (count--)
        vector_push(&profile->samples,
                    { .weight = NS_PER_MS, .stack = stack, .kind = STACK_KIND_TRUNCATED });
}

TEST(tells_stacks_that_end_at_the_limit_from_those_that_end_with_the_copy)
{
    struct profile *profile = small_profile();
    profile->facts.stack_bytes = 64 * KIB;
    add_truncated_samples(profile, DEEPEST_WALK, 600);
    add_truncated_samples(profile, DEEPEST_WALK - 1, 400);
    save(profile, "sps.data");
    const char *info = shell_ok("sps info");
    assert_matches(info, "30.0% of the stacks are deeper than the 32,768 frames that sps keeps");
    assert_matches(info, "20.0% of the stacks are deeper than the kernel's copy");
}

TEST(shows_wall_time_on_request)
{
    struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    sketch_samples(profile, thread, "main|work", 10);
    sketch_samples(profile, thread, "main|[blocked: read]", 1);
    vector_last(&profile->samples).state = SAMPLE_BLOCKED;
    vector_last(&profile->samples).measure = profile_add_wall_time(profile);
    vector_last(&profile->samples).weight = 30 * NS_PER_MS;
    save(profile, "sps.data");
    assert_string_equal(folded_report(""), "app;main;work 10\n");
    assert_string_equal(folded_report("--wall --time ..25ms"),
                        "app;main;work 10000\napp;main;[blocked: read] 15000\n");
    assert_matches(shell_ok("sps report"), "--wall shows");
    assert_matches(shell_ok("sps report --wall"), "75.0% .*\\[blocked: read\\]");
}

TEST(an_ambiguous_name_gets_the_functions_that_it_could_mean)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10),
                   "main|pushy|Stack::push|Queue::push", 100);
    save(profile, "sps.data");
    assert_refused("sps report --annotate push", 1, "any of 2 .*\n.*: '(\\w+::push'(, ')?){2}$");
}

TEST(explains_bad_input)
{
    save(small_profile(), "sps.data");
    save(sketch_profile(), "empty.sps");
    assert_refused("sps report empty.sps", 1, "no samples.*\n +Record");
    assert_refused("echo hello > text; sps report text", 1, "not a.* profile");
    assert_refused("sps report --focus '('", 2, "--focus: bad regular expression");
    assert_refused("sps report --time 2s..1s", 2, "does not end after");
    assert_refused("sps report --time soon", 2, "not a time range\n.*1s..2.5s");
    assert_refused("sps report --time 5..", 1, "no sample lies in that time\n.*lasts 1.00 s");
    assert_refused("sps report --thread nobody", 1, "no thread matches\n.*--threads");
    assert_refused("sps report --focus prase", 1, "matches nothing.*\n.*nearest names:.* parse");
    assert_refused("sps report --focus lex --ignore main", 1, "matches nothing");
    assert_refused("sps report --annotate pars", 1, "nearest names: parse");
    assert_refused("sps report --wall", 1, "no wall time\n.*--wall");
    assert_refused("sps report --tui", 1, "not a terminal");
    assert_refused("sps report --tree --folded", 2, "one view");
    assert_refused("sps report --bogus", 2, "unknown.* '--bogus'\n.*sps report --help");
    assert_refused("sps report --min", 2, "--min needs a value");
    assert_refused("sps info a b", 2, "one profile at a time");
    assert_refused("sps repot", 2, "unknown command 'repot'");
    assert_refused("sps report > /dev/full", 1, "cannot write to standard output");
}

TEST(has_help_for_every_command)
{
    const char *names =
        shell_ok("sps --help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'");
    assert_matches(names, "^report$");
    for (char *rest = textf("%s", names), *name; *(name = strsep(&rest, "\n"));) {
        const char *help = shell_ok("sps %s --help", name);
        assert_matches(help, textf("^Usage: sps %s", name));
        assert_matches(help, "^Examples:\n  .*sps");
        assert_no_match(help, "^.{81}");
        assert_matches(shell_ok("sps %s --version", name), "^sps [0-9.]+$");
    }
}

TEST(ends_quietly_on_a_closed_pipe)
{
    struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    for (int i = 0; i < 500; i++)
        sketch_samples(profile, thread, textf("f%0500d", i), 1);
    save(profile, "sps.data");
    assert_string_equal(shell("sps report --folded | head -c 1")->err, "");
    assert_string_equal(shell("trap '' PIPE; sps report --folded | head -c 1")->err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(shows_each_view),
        SCRATCH_TEST(says_once_that_a_profile_is_unfinished_however_many_notes_it_has),
        SCRATCH_TEST(a_trace_tells_of_dropped_markers_too),
        SCRATCH_TEST(the_idle_pid_can_be_chosen),
        SCRATCH_TEST(folds_stacks_under_each_filter),
        SCRATCH_TEST(keeps_names_inert),
        SCRATCH_TEST(many_notes_of_one_kind_become_one),
        SCRATCH_TEST(shows_what_no_sample_does),
        SCRATCH_TEST(blames_a_cause_only_for_its_part_of_the_unsampled_time),
        SCRATCH_TEST(tells_stacks_that_end_at_the_limit_from_those_that_end_with_the_copy),
        SCRATCH_TEST(shows_wall_time_on_request),
        SCRATCH_TEST(an_ambiguous_name_gets_the_functions_that_it_could_mean),
        SCRATCH_TEST(explains_bad_input),
        SCRATCH_TEST(has_help_for_every_command),
        SCRATCH_TEST(ends_quietly_on_a_closed_pipe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
