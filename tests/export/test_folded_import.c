// sps import, on folded stacks as tools write them and as people edit them.
#include "tests/support/outputs.h"

#define CLEAN "main;parse;read file 12\nmain;計算;thread 12 3.5\n"

static const char *round_trip(const char *text)
{
    write_text("in", text);
    return shell_ok("sps import -q in && sps report --folded");
}

TEST(reads_a_file_however_it_was_saved)
{
    static const char *const texts[] = {
        CLEAN,
        "main;parse;read file 12\nmain;計算;thread 12 3.5",
        "\xef\xbb\xbfmain;parse;read file 12\r\n\xef\xbb\xbfmain;計算;thread 12 3.5\r\n",
        "main;parse;read file 12\rmain;計算;thread 12 3.5\r",
        "\n \t\n# taken in 2024\n#mode: cpu\nmain;parse;read file\t12\n\nmain;計算;thread 12  \t "
        "3.50 \n\n",
        "  main; parse ;read file; 1.2e1\nmain;;計算;thread 12 +3.5\nmain;gone 0\n",
        "main;parse;read file_[k] 11.9\nmain_[j];parse_[0];read file .1\nmain;計算_[i];thread 12 "
        "3.5\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_string_equal(round_trip(texts[i]), CLEAN);
    // A line and its CRLF may straddle two reads.
    assert_string_equal(
        shell_ok(
            "(printf 'PERF;a'; sleep 0.01; printf 'b;cd 1\\r'; sleep 0.01; printf '\\nPERF;e 2') | "
            "sps import -q - -o - | sps report --folded -"),
        "PERF;ab;cd 1\nPERF;e 2\n");
}

TEST(unpacks_gzip)
{
    write_text("in", CLEAN);
    assert_string_equal(shell_ok("gzip -k in && sps import -q in.gz && sps report --folded"),
                        CLEAN);
    // Two files end to end, through a pipe, and each far larger than one read.
    shell_ok("seq 100000 | sed 's/^/main;work /' | gzip -1 >large.gz");
    assert_string_equal(shell_ok("cat large.gz large.gz | sps import -q - && sps report --folded"),
                        "main;work 10000100000\n");

    static const char *const cases[][2] = {
        { "head -c 2 in.gz", "gzipped, and cut off" },
        { "head -c 100000 large.gz", "gzipped, and cut off" },
        { "(head -c -8 in.gz; echo no check)", "gzipped, and damaged" },
        { "gzip </dev/null", "it is empty" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = shell("%s | sps import -", cases[i][0]);
        assert_status(job, 1);
        assert_matches(job->err, cases[i][1]);
    }
}

TEST(keeps_counts_exact)
{
    static const char *const texts[] = {
        "a 9007199254740993\nb 1\n",
        "a 0.001\nb 1000000\n",
        "a 0.000000001\nb 0.3\n",
        "a 1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_matches(round_trip(texts[i]), textf("^%s", texts[i]));
    assert_string_equal(round_trip("a 0.1\na 0.2\nb 0.30000000000000004\n"), "a 0.3\nb 0.3\n");
    assert_matches(round_trip("a 1e-30\nb 1\n"), "^a 0\\.0+1$");
    assert_string_equal(round_trip("a;b 1\n 2\n"), "a;b 1\n[unknown] 2\n");
}

TEST(tells_threads_from_functions)
{
    static const struct {
        const char *text;
        const char *root;
    } cases[] = {
        { "main;work 1\nmain;[unknown] 1\n", "main" },
        { "a;b;c 1\n", "a" },
        { "_start;__libc_start_main;main 1\n", "_start" },
        { "app;_start;main 1\nmain;clone3;run 1\n", "_start" },
        { "app;main;work 1\n", "main" },
        { "app;app+0x1040;main 1\n", "app\\+0x1040" },
        { "app;[truncated];work 1\n", "\\[truncated\\]" },
        { "[main tid=12];Thread.run_[j] 1\n", "Thread.run" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        round_trip(cases[i].text);
        assert_matches(shell_ok("sps report --tree --unfold"),
                       textf("what it calls\n[^\n]* %s$", cases[i].root));
    }
    write_text("in", "a;b;c 1\nd;b 2\na 4\n");
    assert_string_equal(
        shell_ok("sps import -q in --first-name thread && sps report --folded --thread a | sort"),
        "a;[unknown] 4\na;b;c 1\n");
}

TEST(takes_back_what_sps_wrote)
{
    const char *folded = folded_report("--full-names '" SOURCE_DIR "/tests/profile/version1.sps'");
    assert_string_equal(round_trip(folded), folded);
    assert_int_equal(json_number(info_json(""), "samples"), folded_count(folded, ""));
    assert_matches(shell_ok("sps diff '" SOURCE_DIR "/tests/profile/version1.sps' sps.data"),
                   "In all: 51 -> 51 .*: unsure$");
}

TEST(every_view_does_without_times)
{
    round_trip("app;main;fast 1500\napp;main;slow;inner_[i] 499.5\nio;main;read_[k] 0.5\n");
    assert_matches(shell_ok("sps report"),
                   "^2,000 samples, with no times, 2 threads\n\n.*Count.*\n +75.0% +1,500 .* fast");
    assert_matches(shell_ok("sps report --min 0"), "<0.1% +0.5 .* read +\\[kernel\\]$");
    assert_matches(shell_ok("sps report --tree --no-inline"), "25.0% +499.5 +25.0% +`-slow$");
    assert_matches(shell_ok("sps report --threads"), "Count +Name.*\n.* 2,000 +app +fast$");
    assert_no_match(
        shell_ok("sps info; sps report --callers; sps report --lines; sps report --markers"),
        " Hz| 0 s( |,|$)|complete| -g");
    assert_matches(shell("sps report --time 1s..")->err, "have no times");
    assert_matches(shell("sps report --wall")->err, "have no times");
    assert_matches(shell("sps report --annotate fast")->err, "have no lines");
    assert_matches(shell("sps report --processes --json")->err, "have no commands");
    assert_matches(shell_ok("sps diff --json sps.data sps.data"), "\"measure\": \"samples\"");

    round_trip("app;main;fast 1500\napp;main;slow;inner 2000\n");
    assert_matches(shell_ok("sps diff"), "Verdict.*\n +\\+1,501 .* 499.5 +2,000 .* more +inner");
    assert_matches(shell_ok("sps diff --folded"), "^app;main;slow;inner 499.5 2000$");
}

TEST(says_what_it_may_have_misread)
{
    round_trip("a 1 2\nb 3 4\n");
    assert_matches(shell_ok("sps report"), "every line ends in two numbers");
    assert_string_equal(round_trip("# run 3\n# 1;main 5\n#2;main 7\n"), "#2;main 7\n");
    assert_matches(shell_ok("sps report"), "left out 1 stack, since '# ' starts a comment");
}

TEST(a_number_in_a_name_is_no_count_to_a_flame_graph)
{
    const char *folded = round_trip("a;job 12 30\na;job 12;v2 10\n");
    assert_string_equal(shell_ok("sps export -o out.folded && "
                                 "perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl out.folded | "
                                 "grep -o '<title>[^<]*' | cut -d, -f1 | LC_ALL=C sort"),
                        "<title>a (40 samples\n<title>all (40 samples\n"
                        "<title>job 12 (40 samples\n<title>v2 (10 samples\n");
    assert_string_equal(round_trip(read_text("out.folded")), folded);
}

TEST(names_the_line_that_it_cannot_read)
{
    write_text("sps.data", "earlier");
    static const char *const cases[][2] = {
        { "a 1\\r\\n\\r\\nb;c\\r\\n", "line 3: it ends in 'b;c', not in a count" },
        { "a 1\\n\\n\\nb 12ms", "line 4: it ends in '12ms'" },
        { "a 1\\nb -2\\n", "line 2: its count, -2, is negative" },
        { "a 1\\nb 1,234\\n", "line 2: .* has a comma" },
        { "a 1\\nb nan\\n", "line 2: " },
        { "a 1\\nb 0x10\\n", "line 2: " },
        { "a 1\\nb 1e30\\n", "line 2: .* too large" },
        { "a 5e18\\nb 5e18\\n", "line 2: the counts add up" },
        { "a 1\\n7\\n", "line 2: it has a count but no stack" },
        { "\\377\\376a\\0 \\0", "line 1: it has a NUL byte\n.*UTF-8" },
        { "a 0\\n", "all its counts are 0" },
        { "\\n# nothing\\n", "it has no stacks" },
        { "", "it is empty" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = shell("printf '%s' | sps import -", cases[i][0]);
        assert_status(job, 1);
        assert_matches(job->err, cases[i][1]);
    }
    assert_matches(shell("yes | tr -d '\\n' | sps import -")->err, "line 1: it is longer than");
    assert_string_equal(shell_ok("ls; cat sps.data"), "sps.data\nearlier");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(reads_a_file_however_it_was_saved),
        SCRATCH_TEST(unpacks_gzip),
        SCRATCH_TEST(keeps_counts_exact),
        SCRATCH_TEST(tells_threads_from_functions),
        SCRATCH_TEST(takes_back_what_sps_wrote),
        SCRATCH_TEST(every_view_does_without_times),
        SCRATCH_TEST(says_what_it_may_have_misread),
        SCRATCH_TEST(a_number_in_a_name_is_no_count_to_a_flame_graph),
        SCRATCH_TEST(names_the_line_that_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
