// The tools that the exports are for, on a real recording.
#include "tests/support/outputs.h"

#define LOAD_IN_FIREFOX "node '" SOURCE_DIR "/tests/export/load_firefox.js' "

/** Returns its number of samples in the inlined call folded_b(). */
static uintmax_t record(void)
{
    shell_ok("gcc -O2 -g $SRC/inlined.c -o app && sps record -q -- ./app");
    uint64_t samples = folded_count(folded_report(""), ";outer;folded_a;folded_b");
    assert_true(samples > 0);
    return samples;
}

static const char *build_id(void)
{
    return shell_ok("readelf -n app | awk '/Build ID/ { printf \"%%s\", $3 }'");
}

static void check_firefox(uintmax_t samples)
{
    shell_ok("sps export -o out.json.gz");
    const char *answers =
        shell_ok(LOAD_IN_FIREFOX "out.json.gz 'thread functions --search folded_b --json' "
                                 "'thread markers --list --search sps:module'");
    assert_matches(answers, textf("\"app!folded_b\",\n.*\n.*\n *\"totalSamples\": %ju,", samples));
    const char *share = strstr(answers, "\"totalPercentage\":");
    assert_non_null(share);
    assert_int_equal(100.0 * (double)samples / strtod(strchr(share, ':') + 1, NULL) + 0.5,
                     json_number(info_json(""), "samples"));
    assert_matches(answers, "sps:module .*libc.so.6");

    const char *json = shell_ok("gunzip <out.json.gz"), *id = build_id();
    assert_matches(json, textf("\"codeId\":\"%s\"", id));
    const char *swapped = shell_ok(
        "echo %s | tr a-f A-F | "
        "sed -E 's/(..)(..)(..)(..)(..)(..)(..)(..)(.{16}).*/\\4\\3\\2\\1\\6\\5\\8\\7\\90/' | tr "
        "-d '\\n'",
        id);
    assert_matches(json, textf("\"breakpadId\":\"%s\"", swapped));
    // Where the Firefox Profiler has the call of burn(), addr2line must have it too.
    assert_matches(shell_ok("gunzip <out.json.gz | node -e '"
                            "const { frameTable: frames, funcTable, stringArray } = "
                            "JSON.parse(fs.readFileSync(0)).shared;"
                            "const row = frames.func.findIndex((func) => "
                            "stringArray[funcTable.name[func]] == \"folded_b\");"
                            "console.log(frames.inlineDepth[row], frames.line[row]);"
                            "console.log(`${child_process.execSync(`addr2line -fse app "
                            "${frames.address[row].toString(16)}`)}`)'"),
                   "^2 8\nfolded_b\ninlined.c:8\\b");
}

static void check_trace_events(void)
{
    shell_ok("sps export -o out.trace.json");
    const char *answers =
        shell_ok(LOAD_IN_FIREFOX "out.trace.json 'profile markers --search folded_b' "
                                 "'profile markers --search sps:module'");
    assert_matches(answers, "m-[0-9]+ .*folded_b");
    assert_matches(answers, "m-[0-9]+ .*sps:module");
}

static void check_pprof(uintmax_t samples)
{
    shell_ok("sps export -o out.pb.gz");
    const char *top =
        shell_ok("go tool pprof -top -lines -sample_index=samples -nodefraction=0 out.pb.gz");
    assert_matches(top, textf("^File: app\nBuild ID: %s$", build_id()));
    assert_matches(top, textf(" of %.0f total$", json_number(info_json(""), "samples")));
    assert_matches(top,
                   textf("%% +%ju +[0-9.]+%% +folded_b .*/inlined.c:8 \\(inline\\)$", samples));
    assert_matches(shell_ok("go tool pprof -disasm=burn -sample_index=samples out.pb.gz"),
                   "^ +[0-9]+ +[0-9]+ +[0-9a-f]+: ");
}

static void check_flamegraph(uintmax_t samples)
{
    const struct job *job =
        shell("sps export -f folded -o - | perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl | "
              "grep -o '<title>[^<]*' | tr -d ,");
    assert_string_equal(job->err, "");
    assert_matches(job->out, textf(">all \\(%.0f samples", json_number(info_json(""), "samples")));
    assert_matches(job->out, textf(">folded_b \\(%ju samples", samples));
}

TEST(other_tools_find_the_totals_of_the_report)
{
    uintmax_t samples = record();
    check_firefox(samples);
    check_trace_events();
    check_pprof(samples);
    check_flamegraph(samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(other_tools_find_the_totals_of_the_report) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
