// sps export, on profiles whose every sample is known.
#include "profile/call_log.h"
#include "profile/file/writer.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

static const char *const suffixes[] = { "firefox.json", "speedscope.json", "trace.json", "pb.gz" };

static void save(struct profile *profile)
{
    assert_ok(profile_save(profile, "sps.data"));
    profile_destroy(profile);
}

/** Under each of `options`, every format holds the stacks of `sps report --folded`. */
static void assert_agree(uint64_t ns_per_count, size_t formats, const char *const *options)
{
    for (size_t i = 0; options[i]; i++)
        for (size_t format = 0; format < formats; format++)
            shell_ok("sps export %s -o out%zu.%s", options[i], i, suffixes[format]);
    shell_ok("node '" SOURCE_DIR "/tests/export/fold.js' %ju out*", (uintmax_t)ns_per_count);
    for (size_t i = 0; options[i]; i++) {
        const char *wanted = shell_ok("sps report --folded %s | LC_ALL=C sort", options[i]);
        assert_string_not_equal(wanted, "");
        for (size_t format = 0; format < formats; format++) {
            const char *found = read_text(textf("out%zu.%s.txt", i, suffixes[format]));
            if (strcmp(found, wanted) != 0)
                FAIL("%s with '%s' has\n%s\nand not\n%s", suffixes[format], options[i], found,
                     wanted);
        }
    }
    shell_ok("rm out*");
}

#define assert_all_agree(ns_per_count, ...)                                                        \
    assert_agree(ns_per_count, ARRAY_SIZE(suffixes), (const char *const[]){ __VA_ARGS__, NULL })

static stack_id random_stack(struct profile *profile, uint64_t *seed)
{
    static const char *const frames[] = {
        "a", "b", "a/b", "b/a/c", "c/c", "void t<int>(int)", "void t<char>(char)"
    };
    stack_id stack = random_below(seed, 20) ? STACK_ROOT : STACK_TRUNCATED;
    for (uint64_t depth = random_below(seed, 5); depth > 0; depth--) {
        char *text = textf("%s", frames[random_below(seed, ARRAY_SIZE(frames))]);
        stack = profile_intern_stack(profile, stack,
                                     sketch_frame(profile, text, random_below(seed, 2)));
    }
    return stack;
}

/** Recursion through inlined calls, waits, spans, an exec, and samples that are out of order. */
static struct profile *random_profile(uint64_t seed)
{
    struct profile *profile = sketch_profile();
    measure_id wall = profile_add_wall_time(profile);
    sketch_thread(profile, "app", 10, 10);
    sketch_thread(profile, "worker", 10, 11);
    sketch_thread(profile, "worker", 10, 12);
    sketch_thread(profile, "app", 10, 10);
    sketch_thread(profile, "child", 20, 21);
    for (uint64_t ms = 0; ms < 400; ms++) {
        bool waits = random_below(&seed, 5) == 0;
        thread_id thread = (thread_id)random_below(&seed, profile->threads.count);
        uint64_t time = ms * NS_PER_MS + random_below(&seed, 9000) * NS_PER_US;
        vector_push(&profile->samples,
                    { .time = time,
                      .weight = waits ? (1 + random_below(&seed, 9000)) * NS_PER_US : NS_PER_MS,
                      .stack = random_stack(profile, &seed),
                      .thread = thread,
                      .state = waits ? SAMPLE_BLOCKED : SAMPLE_TAKEN,
                      .measure = waits ? wall : MAIN_MEASURE });
        if (ms % 10 == 0)
            vector_push(&profile->markers, { .start = time,
                                             .end = time + random_below(&seed, 60) * NS_PER_MS,
                                             .name = profile_intern_string(profile, "request"),
                                             .thread = thread });
    }
    profile->facts.wall_ns = 420 * NS_PER_MS;
    return profile;
}

TEST(holds_the_stacks_of_the_report_under_each_filter)
{
    save(random_profile(1));
    assert_all_agree(NS_PER_MS, "", "--collapse-recursion", "--no-inline --full-names --pid 10",
                     "--thread worker --focus a --ignore '^t$'", "--min 0.6 --collapse-recursion",
                     "--time 100ms..250ms", "--marker request --longer-than 20ms", "--hide 'a|t'",
                     "--root b --depth 3 --collapse-recursion");
    assert_all_agree(NS_PER_US, "--wall", "--wall --time 100ms..250ms --min 0.5",
                     "--wall --marker request");
}

/** Trace events copy their text in blocks, and in batches. */
TEST(holds_names_of_any_length)
{
    struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 4000000, 4000001);
    profile->facts.wall_ns = 1000000 * NS_PER_SECOND + 1;
    for (int length = 60; length < 90; length++)
        sketch_samples(profile, thread, textf("main|f%0*d|leaf", length, 0), 1);
    for (int i = 0; i < 200; i++)
        sketch_samples(profile, thread, textf("f%03000d|g%03000d", i % 2, i % 3), 1);
    save(profile);
    assert_all_agree(NS_PER_MS, "--full-names");
}

/** Past 524,288 slices, a second thread prints them. */
TEST(holds_more_slices_than_one_job)
{
    struct profile *profile = sketch_profile();
    thread_id threads[] = { sketch_thread(profile, "app", 1, 1),
                            sketch_thread(profile, "next", 1, 2) };
    const char *chain = "leaf";
    for (int i = 0; i < 99; i++)
        chain = textf("f%d|%s", i, chain);
    sketch_samples(profile, threads[0], textf("main|a|%s", chain), 1);
    sketch_samples(profile, threads[0], textf("main|b|%s", chain), 1);
    for (size_t i = 2; i < 5400; i++) {
        sketch_samples(profile, threads[i >= 5300], "main", 1);
        profile->samples.items[i].stack = profile->samples.items[i % 2].stack;
    }
    save(profile);
    shell_ok("sps export -o out.trace.json && node '" SOURCE_DIR
             "/tests/export/fold.js' 1000000 out*");
    assert_string_equal(read_text("out.trace.json.txt"),
                        shell_ok("sps report --folded | LC_ALL=C sort"));
}

TEST(holds_fractions_of_imported_counts)
{
    write_text("in", "main;a 1.5\nmain;a;b_[i];c_[k] 0.025\nmain 4000000000\n");
    shell_ok("sps import in");
    assert_all_agree(0, "", "--focus a --no-inline");
}

TEST(weighs_other_events_by_their_count)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->name = profile_intern_string(profile, "page-faults");
    profile_main_measure(profile)->unit = profile_intern_string(profile, "faults");
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    sketch_samples(profile, thread, "main|a", 2);
    sketch_samples(profile, thread, "main|b", 1);
    for (size_t i = 0; i < profile->samples.count; i++)
        profile->samples.items[i].weight = 10 + i;
    save(profile);
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        shell_ok("sps export -o out.%s", suffixes[i]);
    shell_ok("node '" SOURCE_DIR "/tests/export/fold.js' 0 out*");
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        assert_string_equal(read_text(textf("out.%s.txt", suffixes[i])),
                            "app;main;a 21\napp;main;b 12\n");
    assert_matches(shell_ok("go tool pprof -raw out.pb.gz"), "^samples/count page_faults/count$");
}

static void save_trace(void)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->kind = MEASURE_CALLS;
    frame_id frames[] = { sketch_frame(profile, textf("a"), 0),
                          sketch_frame(profile, textf("b"), 0),
                          sketch_frame(profile, textf("c"), 0) };
    struct call_encoder *encoder = call_encoder_create();
    uint64_t seed = 2;
    for (uint32_t tid = 1; tid <= 2; tid++) {
        struct call_log log;
        call_log_init(&log, profile, sketch_thread(profile, tid == 1 ? "app" : "worker", 1, tid),
                      encoder);
        uint64_t time = 0;
        for (int step = 0, depth = 0; step < 300 || depth; step++) {
            time += 1 + random_below(&seed, 999);
            bool enters = step < 300 && (!depth || (depth < 4 && random_below(&seed, 2)));
            if (enters)
                call_log_enter(&log, frames[random_below(&seed, ARRAY_SIZE(frames))], time, false);
            else
                call_log_leave(&log, time, false);
            depth += enters ? 1 : -1;
        }
        call_log_settle(&log);
        call_log_deinit(&log);
        profile->facts.wall_ns = MAX(profile->facts.wall_ns, time);
    }
    call_encoder_destroy(encoder);
    vector_push(
        &profile->markers,
        { .start = 20000, .end = 70000, .name = profile_intern_string(profile, "request") });
    save(profile);
}

TEST(holds_the_times_and_calls_of_a_trace)
{
    save_trace();
    assert_all_agree(1, "", "--time 30us..90us --thread worker", "--time 50000ns..50002ns",
                     "--marker request", "--root a --hide b --depth 2");
    assert_agree(1, 2,
                 (const char *const[]){ "--calls", "--calls --focus c", "--ignore c --min 1",
                                        "--collapse-recursion", "--calls --hide a", "--hide a",
                                        NULL });
    uint64_t calls = folded_count(folded_report("--calls"), "");
    assert_int_equal(
        strtoul(shell_ok("sps export -f trace-json -o - | grep -c '\"ph\":\"X\"'"), NULL, 10),
        calls);
    // A hidden call is not one of its caller's, but its time is.
    assert_int_equal(folded_count(folded_report("--calls --hide a"), ""),
                     calls - folded_count(folded_report("--calls"), ";a$"));
    assert_string_equal(
        shell_ok("sps report --json --sequence --root b --hide a | node -p 'JSON.parse(fs."
                 "readFileSync(0)).rows.reduce((sum, row) => sum + row.self, 0)'"),
        textf("%ju\n", (uintmax_t)folded_count(folded_report("--root b"), "")));
    assert_matches(
        shell_ok("sps export -o out.pb.gz && go tool pprof -top -sample_index=calls out.pb.gz"),
        textf(" of %ju total", (uintmax_t)calls));
}

#define HOSTILE "</script><!--\"'\\;\n\033[2J\377\xe2\x80\xae計"

TEST(keeps_names_inert)
{
    struct profile *profile = sketch_profile();
    string_id text = profile_intern_string(profile, HOSTILE);
    thread_id thread = sketch_thread(profile, HOSTILE, 1, 1);
    frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE,
                                       profile_add_module(profile, "/" HOSTILE, HOSTILE), 1, 0);
    profile_name_frame(
        profile, frame,
        &(struct profile_place){
            .function = profile_intern_function(profile, HOSTILE, 0), .file = text, .line = 1 },
        1);
    vector_push(&profile->samples,
                { .weight = NS_PER_MS, .stack = profile_intern_stack(profile, STACK_ROOT, frame) });
    vector_push(&profile->command, { text, .names_file = true });
    vector_push(&profile->markers, { 0, NS_PER_MS, text, text, thread });
    vector_push(&profile->markers, { 0, 0, text, text, thread });
    profile_note(profile, NOTE_RECORDING, 2, HOSTILE, HOSTILE);
    save(profile);
    write_text("name", HOSTILE);

    assert_all_agree(NS_PER_MS, "");
    static const char *const commands[] = {
        "export -o - -f firefox --marker \"$(cat name)\"",
        "export -o - -f speedscope",
        "export -o - -f trace-json",
        "export -o - -f svg",
        "export -o out.pb.gz && go tool pprof -raw out.pb.gz",
        "export -o - -f folded",
        "report --thread \"$(cat name)\"",
        "report --tree",
        "report --callers",
        "report --lines",
        "report --threads",
        "report --markers",
        "report --annotate \"$(cat name)\"",
        "info",
        "info --json",
        "diff sps.data sps.data",
        "diff --folded sps.data sps.data",
        "report --focus nothing 2>&1 || true",
        "report --marker nothing 2>&1 || true",
        "report --folded | sps import - -o again 2>&1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const char *output = shell_ok("sps %s", commands[i]);
        assert_non_null(strstr(output, "計"));
        assert_null(strpbrk(output, "\033\377"));
        assert_null(strstr(output, "\xe2\x80\xae"));
        assert_true(i > 3 || !strstr(output, "</script><!--"));
    }
}

TEST(counts_unsampled_time_where_it_has_a_place)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 1, 1), "main", 75);
    profile->facts.cpu_ns += 25 * NS_PER_MS;
    save(profile);
    const char *top = shell_ok("sps export -o out.pb.gz && go tool pprof -top out.pb.gz");
    assert_matches(top, "75ms 75.00% .* main\n +25ms 25.00% .* \\[unsampled: kernel\\]$");
    assert_matches(shell_ok("go tool pprof -top -sample_index=samples out.pb.gz"), " of 75 total");
    assert_matches(shell_ok("sps export -f firefox -o -"), "\"Unsampled\"[^}]*25.0 ms");
    assert_matches(shell_ok("sps export -f trace-json -o -"), "Unsampled: 25.0 ms");
}

TEST(tells_the_format_from_the_name)
{
    save(random_profile(3));
    static const char *const cases[][2] = {
        { "a.json", "preprocessedProfileVersion" },
        { "A.JSON.GZ", "preprocessedProfileVersion" },
        { "a.speedscope.json", "www.speedscope" },
        { "a.trace.json.gz", "traceEvents" },
        { "trace.json", "traceEvents" },
        { "strace.json", "preprocessedProfileVersion" },
        { "a.pprof", "nanoseconds" },
        { "a.folded", "^worker;" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        shell_ok("sps export -o %s && %s <%s | grep -aq '%s'", cases[i][0],
                 matches(cases[i][0], "(gz|GZ|pprof)$") ? "gunzip" : "cat", cases[i][0],
                 cases[i][1]);
    shell_ok("sps export -f Speedscope -o a.json - <sps.data && cmp a.json a.speedscope.json");
}

TEST(a_failure_leaves_every_file_as_it_was)
{
    save(random_profile(4));
    shell_ok("cp sps.data copy; ln -s sps.data link.json; echo earlier >out.json; cp out.json "
             "out.pb.gz");
    const char *before = shell_ok("cksum *");
    static const struct {
        const char *command;
        int status;
        const char *cause;
    } cases[] = {
        { "sps export", 2, "-o" },
        { "sps export -o out.txt", 2, "--format with one of .*pprof" },
        { "sps export -o out.json -f xml", 2, "'xml' is not one of" },
        { "sps export -o sps.data -f pprof", 1, "both the input and the output" },
        { "sps export -o link.json - <sps.data", 1, "both the input and the output" },
        { "sps export -o - -f pprof >>sps.data", 1, "both the input and the output" },
        { "sps export -o out.json absent", 1, "No such file" },
        { "sps export -o out.json --thread nobody", 1, "no thread matches" },
        { "sps export -o out.json --calls", 1, "sps trace" },
        { "sps export -o absent/out.json", 1, "cannot write absent/out.json" },
        { "ulimit -f 1; sps export -o out.json", 1, "cannot write out.json: File too large" },
        { "ulimit -f 1; sps export -o out.pb.gz", 1, "cannot write out.pb.gz: File too large" },
        { "sps export -o - -f firefox >/dev/full", 1, "No space left" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = shell("%s", cases[i].command);
        assert_status(job, cases[i].status);
        assert_matches(job->err, cases[i].cause);
    }
    assert_string_equal(shell_ok("cksum *"), before);
    assert_string_equal(shell("trap '' PIPE; sps export -f trace-json -o - | head -c 1")->err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(holds_the_stacks_of_the_report_under_each_filter),
        SCRATCH_TEST(holds_names_of_any_length),
        SCRATCH_TEST(holds_more_slices_than_one_job),
        SCRATCH_TEST(holds_fractions_of_imported_counts),
        SCRATCH_TEST(weighs_other_events_by_their_count),
        SCRATCH_TEST(holds_the_times_and_calls_of_a_trace),
        SCRATCH_TEST(keeps_names_inert),
        SCRATCH_TEST(counts_unsampled_time_where_it_has_a_place),
        SCRATCH_TEST(tells_the_format_from_the_name),
        SCRATCH_TEST(a_failure_leaves_every_file_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
