// What makes a profile quick to read: folded trees, shapes, patterns, summaries and the pager.
#include "profile/file/writer.h"
#include "report/summary.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

static void save(struct profile *profile)
{
    assert_ok(profile_save(profile, "sps.data"));
    profile_destroy(profile);
}

/** Of one thread, from texts such as "500 main|parse". */
static struct profile *profile_of(const char *const *stacks)
{
    struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 10, 10);
    for (; *stacks; stacks++)
        sketch_samples(profile, thread, strchr(*stacks, ' ') + 1, strtoul(*stacks, NULL, 10));
    return profile;
}

#define PROFILE(...) profile_of((const char *const[]){ __VA_ARGS__, NULL })

static void add_wait(struct profile *profile, const char *frames, uint64_t ms)
{
    measure_id wall = profile_has_wall_time(profile) ? 1 : profile_add_wall_time(profile);
    sketch_samples(profile, 0, frames, 1);
    profile->facts.cpu_ns -= NS_PER_MS;
    struct profile_sample *sample = &vector_last(&profile->samples);
    sample->state = SAMPLE_BLOCKED;
    sample->measure = wall;
    sample->weight = ms * NS_PER_MS;
    struct profile_frame *frame =
        &profile->frames.items[profile->stacks.items[sample->stack].frame];
    frame->kind = FRAME_KIND_BLOCKED;
    profile->places.items[frame->first_place].line = 0;
}

/** Its names, without the figures. */
static const char *tree_of(const char *options)
{
    return shell_ok("sps report %s | sed '1,/Function/d' | cut -c27-", options);
}

static const char *summary_of(struct profile *profile)
{
    SCOPED(tally_deinit) struct tally tally = { 0 };
    tally_add(&tally, profile);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_summary(out, profile, &tally, "sps.data");
    xclose_memstream(out, &text);
    profile_destroy(profile);
    return keep(text, free);
}

TEST(a_call_does_not_look_like_a_sibling)
{
    save(PROFILE("30 a", "20 a|b", "10 a|b|c"));
    assert_string_equal(tree_of("--tree"), "a\n`-b\n  `-c\n");
    save(PROFILE("30 a", "20 b", "10 c"));
    assert_string_equal(tree_of("--tree"), "a\nb\nc\n");
}

TEST(frames_that_pass_the_time_on_share_a_row)
{
    save(PROFILE("60 main|run|loop|step|a", "40 main|run|loop|step|f|f|f|f|f"));
    assert_string_equal(tree_of("--tree"), "main > run > loop\n`-step\n  |-a\n  `-f (5 deep)\n");
    assert_string_equal(tree_of("--callers --focus ^a"), "a\n`-step < loop < run < main\n");
    assert_string_equal(tree_of("--tree --unfold --depth 3"), "main\n`-run\n  `-loop\n");

    char *stack = textf("100 ");
    for (int i = 0; i < 300; i++)
        stack = i == 150 ? textf("%sown|", stack) : textf("%sstd::frame_%d|", stack, i);
    save(PROFILE(textf("%sleaf", stack)));
    assert_matches(tree_of("--tree"), "^std::frame_0 > .*\\(1.. more\\) > own > \\(1.. more\\) > "
                                      ".*std::frame_299\n`-leaf\n$");
    assert_string_equal(shell_ok("sps report --tree --json | grep -c '\"children\"'"), "301\n");
    assert_string_equal(shell_ok("sps report --tree --json | tr -cd '[{' | wc -c"),
                        shell_ok("sps report --tree --json | tr -cd ']}' | wc -c"));
}

TEST(one_tree_says_who_calls_a_function)
{
    save(
        PROFILE("30 main|load|std::push|malloc|_int_malloc|brk", "10 main|save|malloc", "60 main"));
    assert_string_equal(tree_of("--callers --root malloc"),
                        "malloc\n|-std::push < load < main\n`-save < main\n");
    assert_string_equal(tree_of("--callers --root malloc --mine --depth 2"),
                        "malloc\n|-load\n`-save\n");
    assert_string_equal(folded_report("--root malloc --hide brk --focus load"),
                        "app;malloc;_int_malloc 30\n");
    assert_string_equal(folded_report("--hide-module app"), "app;[hidden] 100\n");
    assert_string_equal(folded_report("--hide-module nowhere --depth 1"), "app;main 100\n");
    assert_string_equal(folded_report("--hide-module ^/nowhere/"), "app;[hidden] 100\n");
    assert_string_equal(shell_ok("sps diff --folded --root save --depth 1 sps.data sps.data"),
                        "app;save 10 10\n");
    assert_matches(shell("sps report --root maloc")->err, "nearest names: malloc");
}

TEST(a_pattern_matches_a_name_without_its_qualifier_too)
{
    struct profile *profile = PROFILE("10 main|step|leaf");
    vector_for_each (function, &profile->functions)
        if (strcmp(profile_string(profile, function->name), "step") == 0)
            function->kind = FUNCTION_FOLDED;
    save(profile);
    assert_string_equal(folded_report("--focus '^step$' --hide '^step$'"), "app;main;leaf 10\n");
    assert_matches(folded_report("--root '^step$'"), "^app;step \\(.*\\);leaf 10$");
}

TEST(a_name_as_it_is_shown_is_a_pattern_for_itself)
{
    struct profile *profile =
        PROFILE("1 main|V::operator+", "2 main|V::operator[]", "3 main|[vdso]",
                "4 main|f::{{closure}}", "5 main|step", "6 main|aa");
    vector_for_each (function, &profile->functions)
        if (strcmp(profile_string(profile, function->name), "step") == 0)
            function->kind = FUNCTION_FOLDED;
    save(profile);
    static const char *const patterns[] = {
        "operator+", "V::operator[]", "[vdso]", "{{closure}}", "step (or an identical function)",
        "a{2}"
    };
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        assert_matches(shell_ok("sps report --folded --root '%s' | tr '\\n' .", patterns[i]),
                       textf("^app;[^;]* %zu\\.$", i + 1));
    assert_int_equal(folded_count(folded_report("--focus 'operator.*'"), "."), 3);
    assert_int_equal(folded_count(folded_report("--focus '[v-w]'"), "."), 3);
}

TEST(a_header_has_one_row_a_line_by_whatever_way_it_was_reached)
{
    struct profile *profile = PROFILE("1 main|first/inlined", "3 main|second/inlined");
    size_t seen = 0;
    vector_for_each (place, &profile->places)
        if (place->function == profile_intern_function(profile, "inlined", 1))
            place->file = profile_intern_string(profile, seen++ ? "/s/a/../b.h" : "/s/b.h");
    save(profile);
    assert_string_equal(shell_ok("sps report --lines | grep inlined | tr -s ' '"),
                        " 100.0% 4.00 ms 100.0% inlined /s/b.h:1\n");
}

TEST(a_depth_counts_what_is_left_of_a_recursion)
{
    save(PROFILE("10 main|f|f|f|g|h"));
    assert_string_equal(folded_report("--collapse-recursion --depth 3"), "app;main;f;g 10\n");
}

TEST(threads_go_by_patterns)
{
    static const char *const names[] = { "io", "io-1", "io-12", "radio", "c++" };
    struct profile *profile = sketch_profile();
    for (uint32_t i = 0; i < ARRAY_SIZE(names); i++)
        sketch_samples(profile, sketch_thread(profile, names[i], 10, 10 + i), "f", 1);
    save(profile);
    static const char *const cases[][2] = {
        { "IO", "io " },
        { "io*", "io io-1 io-12 " },
        { "io-[0-9]", "io-1 " },
        { "io-.*", "io-1 io-12 " },
        { "*io", "io radio " },
        { "^io", "io io-1 io-12 " },
        { "io|radio", "io radio " },
        { "io-", "io-1 io-12 " },
        { "c++", "c++ " },
        { "12", "io-12 " },
        { "1", "" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(
            shell_ok("sps report --folded --thread '%s' | cut -d';' -f1 | tr '\\n' ' '",
                     cases[i][0]),
            cases[i][1]);
}

TEST(folded_counts_go_by_weight)
{
    struct profile *profile = PROFILE("1 main|heavy");
    profile->samples.items->weight = 40 * NS_PER_MS;
    for (int i = 0; i < 600; i++) {
        sketch_samples(profile, 0, textf("main|%s|f%d", i % 2 ? "odd" : "even", i), 1);
        vector_last(&profile->samples).weight = i % 2 ? NS_PER_MS / 10 : NS_PER_MS * 7 / 10;
    }
    save(profile);
    const char *folded = folded_report("");
    assert_int_equal(folded_count(folded, "heavy"), 40);
    assert_int_equal(folded_count(folded, "odd"), 30);
    assert_int_equal(folded_count(folded, "even"), 210);
    assert_no_match(folded, " 0$");
    assert_string_equal(folded_report("--focus ^f1$"), "app;main;odd;f1 1\n");
    assert_matches(shell_ok("sps export -f firefox -o - --focus odd"), "\"weight\":.0.1,0.1,");
}

TEST(json_has_every_row_unless_it_is_limited)
{
    save(PROFILE("9999 main|parse", "1 main|rare"));
    yajl_val flat = json_parse(shell_ok("sps report --json"));
    assert_string_equal(json_string(flat, "measure"), "cpu-clock");
    yajl_val rows = json_get(flat, "rows"), first = rows->u.array.values[0];
    assert_int_equal(rows->u.array.len, 3);
    assert_string_equal(json_string(first, "module"), "app");
    assert_string_equal(json_string(first, "file"), "app.c");
    assert_string_equal(json_string(first, "path"), "/nowhere/app.c");
    static const char *const views[] = { "flat", "tree", "callers", "lines" };
    for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
        assert_matches(shell_ok("sps report --json --%s", views[i]), "rare");
        for (int by_share = 0; by_share < 2; by_share++) {
            const char *text =
                shell_ok("sps report --json --%s %s", views[i], by_share ? "--min 1" : "-n 1");
            assert_non_null(json_parse(text));
            assert_no_match(text, "rare");
        }
    }
    assert_non_null(json_parse(shell_ok("sps report --json --markers")));
    assert_non_null(json_parse(shell_ok("sps report --json --processes")));
    assert_matches(shell_ok("sps report --lines --sort total -n 1"), "100.0% +10.0 s +\\. +main ");
}

TEST(an_option_has_to_apply_to_its_view)
{
    save(PROFILE("1 main"));
    static const char *const strays[] = { "--folded --json", "--tui -n 3", "--tree --sort total",
                                          "--lines --sort name", "--unfold" };
    for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
        const struct job *job = shell("sps report %s", strays[i]);
        assert_status(job, 2);
        assert_matches(job->err, "does not apply to --");
    }
    assert_matches(shell("sps report --measure lag")->err, "no measure named 'lag'\n.*cpu-clock");
    assert_matches(shell("sps report --measure live")->err, "named 'live'\n.*record --heap");
    assert_string_equal(folded_report("--measure cpu-clock"), "app;main 1\n");
}

TEST(a_profile_of_waits_opens_on_them)
{
    struct profile *profile = PROFILE("0 main");
    add_wait(profile, "main|transfer|std::lock|[blocked: futex]", 900);
    assert_ok(profile_save(profile, "sps.data"));
    assert_matches(shell_ok("sps report"), "100.0% +900 ms .*\\[blocked: futex\\]");
    assert_matches(
        shell_ok("sps report --lines"),
        "Line\n 100.0% +900 ms 100.0%  transfer +/nowhere/app.c:1  \\[blocked: futex\\]$");
    assert_string_equal(folded_report("--depth 1"), "app;main 900000\n");
    assert_matches(shell_ok("sps export -f speedscope -o -"), "blocked: futex");

    sketch_samples(profile, 0, "main|start", 1);
    save(profile);
    assert_string_equal(json_string(json_parse(shell_ok("sps report --json")), "measure"), "wall");
    assert_no_match(shell_ok("sps report --measure cpu-clock"), "blocked");
    assert_string_equal(folded_report(""), "app;main;start 1\n");
}

TEST(the_summary_gives_the_answer)
{
    assert_no_match(summary_of(PROFILE("70 main|parse", "30 main|std::sort")), "Heaviest|Waits");
    assert_matches(summary_of(PROFILE("70 main|load|std::sort", "30 main|parse")),
                   "own code\n 100.0% +100 ms  main > load\nWrote .*--tree --mine$");

    struct profile *profile = PROFILE("0 main");
    for (int i = 0; i < 40; i++)
        sketch_samples(profile, 0, textf("main|compile|%s|f%d", i < 24 ? "parse" : "emit", i), 5);
    add_wait(profile, "main|std::read|[blocked: read]", 600);
    const char *summary = summary_of(profile);
    assert_matches(summary, "own code\n 100.0% +200 ms  main > compile\n +60.0% +120 ms  > parse$");
    assert_matches(summary, "Waits: 75.0% of the threads' 800 ms of wall time\n"
                            " +75.0% +600 ms  \\[blocked: read\\] < main$");
}

/** What `command` shows on a terminal. */
static const struct job *on_terminal(const char *command)
{
    return shell("env -u PAGER -u SPS_PAGER -u LESS TERM=xterm script -qec \"%s\" /dev/null",
                 command);
}

TEST(text_on_a_terminal_goes_through_the_pager)
{
    struct profile *profile = PROFILE("0 main");
    for (int i = 0; i < 50; i++)
        sketch_samples(profile, 0, textf("f%d", i), 1);
    save(profile);
    shell_ok(
        "mkdir bin && printf '#!/bin/sh\\nsed \"s/^/$LESS:/\"\\n' > bin/less && chmod +x bin/less");
    assert_matches(on_terminal("PATH=bin:$PATH sps report")->out, "^FRX:.* f9 ");
    assert_matches(on_terminal("LESS=S PAGER=bin/less sps report --tree")->out, "^S:.*f9");
    assert_matches(on_terminal("PAGER=false SPS_PAGER='tr f g' sps report")->out, " g9 ");
    assert_matches(on_terminal("PAGER=bin/less sps diff sps.data sps.data")->out, "^FRX:");
    static const char *const unpaged[] = {
        "PAGER=bin/less sps report --no-pager",
        "PAGER=bin/less sps report | cat",
        "SPS_PAGER= PAGER=bin/less sps report",
        "TERM=dumb PATH=bin:$PATH sps report",
    };
    for (size_t i = 0; i < ARRAY_SIZE(unpaged); i++)
        assert_matches(on_terminal(unpaged[i])->out, "^50 samples");
    assert_status(on_terminal("PAGER=true sps report"), 0);
    const struct job *job = on_terminal("PAGER=./missing sps report");
    assert_status(job, 1);
    assert_matches(job->out, "cannot run the pager");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_call_does_not_look_like_a_sibling),
        SCRATCH_TEST(frames_that_pass_the_time_on_share_a_row),
        SCRATCH_TEST(one_tree_says_who_calls_a_function),
        SCRATCH_TEST(a_pattern_matches_a_name_without_its_qualifier_too),
        SCRATCH_TEST(a_name_as_it_is_shown_is_a_pattern_for_itself),
        SCRATCH_TEST(a_header_has_one_row_a_line_by_whatever_way_it_was_reached),
        SCRATCH_TEST(a_depth_counts_what_is_left_of_a_recursion),
        SCRATCH_TEST(threads_go_by_patterns),
        SCRATCH_TEST(folded_counts_go_by_weight),
        SCRATCH_TEST(json_has_every_row_unless_it_is_limited),
        SCRATCH_TEST(an_option_has_to_apply_to_its_view),
        SCRATCH_TEST(a_profile_of_waits_opens_on_them),
        SCRATCH_TEST(the_summary_gives_the_answer),
        SCRATCH_TEST(text_on_a_terminal_goes_through_the_pager),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
