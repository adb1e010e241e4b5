// Labels in the stacks of tests/programs/labelled.c.
#include <signal.h>

#include "libsps/sps.h"
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

#define TOURS ";main;@main;tours;"
#define WORK ";work;burn;spin"

/** The last is only in C++. */
static const char *const merged_stacks[] = {
    TOURS "nests;@a;@b;@c" WORK,
    TOURS "nests;@a;@b" WORK,
    TOURS "inlines;@outer;middle;@middle;inner" WORK,
    TOURS "calls_nothing;@leaf;spin",
    TOURS "recurses;@level: 2;recurses;@level: 1;recurses;@level: 0" WORK,
    TOURS "has_odd_texts;@name;@none;@name: a:b;@long: (é){63}" WORK,
    TOURS "catches;@catches" WORK,
    TOURS "dispatches;covers_stale_records" WORK,
    TOURS "reenters;shifts;covers_own_records" WORK,
    TOURS "is_copied;@once;copies_its_caller;holds_a_copy" WORK,
    TOURS "splits;@hot;@cold" WORK,
    TOURS "realigns;@aligned" WORK,
    "^[^@]*;fiber;@fiber: low" WORK,
    "^[^@]*;fiber;@fiber: high" WORK,
    TOURS "is_interrupted;@interrupted;[^@]*;handler;@handler" WORK,
    TOURS "handles;@handles" WORK,
};

_Static_assert(SPS_LABEL_TEXT_MAX / 2 == 63, "a text is cut between characters");

/** Of C++ too, with the names that they have in C. */
static const char *plain_stacks(void)
{
    return shell_ok("sps report --folded | sed 's/([^;]*)//g'");
}

/** Fails unless all samples in spin() have one of the stacks, and each has `least` to `most`. */
static void assert_merged(size_t count, uint64_t least, uint64_t most)
{
    const char *folded = plain_stacks();
    uint64_t right = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t samples = folded_count(folded, merged_stacks[i]);
        if (samples < least || samples > most)
            FAIL("/%s/ has the wrong count:\n%s", merged_stacks[i], folded);
        right += samples;
    }
    if (right != folded_count(folded, ";spin"))
        FAIL("a stack is wrong:\n%s", folded);
}

TEST(labels_stand_at_their_depth_whatever_compiled_them)
{
    const char *const compilers[] = {
        "g++ -x c++ -O2",
        "clang++ -x c++ -O2",
        "gcc -O0",
#ifdef __x86_64__
        "gcc -O2 -m32",
#endif
    };
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        shell_ok("%s -g -DBY_FAULTS $SRC/labelled.c -o app && " RECORD_FAULTS " ./app",
                 compilers[i]);
        assert_merged(ARRAY_SIZE(merged_stacks) - !strstr(compilers[i], "++"), SAMPLES_A_SPIN,
                      SAMPLES_A_SPIN);
    }
}

TEST(labels_that_were_entered_before_sps_came_are_found_by_each_source)
{
    shell_ok("gcc -O2 -g $SRC/labelled.c -o app");
    shell_drop_privileges();
    const struct job *target = job_start("exec ./app forever");
    wait_until(matches(read_text(textf("/proc/%d/comm", target->pid)), "^app"));
    const char *const sources[] = { "perf", "ptrace" };
    const size_t count = ARRAY_SIZE(merged_stacks) - 1;
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        shell_ok("rm -f sps.data");
        struct job *recorder =
            job_start("exec sps record --source %s -p %d", sources[i], target->pid);
        for (size_t j = 0; j < count; j++)
            await_samples(recorder, "", merged_stacks[j], 1);
        kill(recorder->pid, SIGINT);
        assert_status(job_wait(recorder), 0);
        assert_merged(count, 1, UINT64_MAX);
    }
}

TEST(stacks_can_be_only_labels_or_only_the_leaf)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/labelled.c -o app && strip -o stripped app");
    shell_ok(RECORD_FAULTS " --stacks labels -- ./stripped");
    const char *folded = folded_report("");
    assert_no_match(folded, ";[^@[]");
    assert_stack_at(folded, "", "^stripped;(@main|@fiber: (low|high)$)");
    assert_int_equal(
        folded_count(folded,
                     "^stripped;@main;(@a;@b|@outer;@middle|@level: 2;@level: 1;@level: 0)"),
        4 * SAMPLES_A_SPIN);
    assert_string_equal(json_string(info_json(""), "stack_content"), "labels");

    shell_ok(RECORD_FAULTS " --stacks leaf -- ./app");
    folded = folded_report("");
    assert_stack_at(folded, "", "^app;(burn|calls_nothing)$");
    assert_int_equal(folded_count(folded, "burn"), 14 * SAMPLES_A_SPIN);
}

TEST(half_written_deep_and_blocked_labels_are_right)
{
    shell_ok("gcc -O2 -g $SRC/labelled.c -o app");
    shell_ok("sps record -F 3999 -- ./app fail");
    const char *folded = shell_ok("sps report --folded --no-inline | grep ';fails' | sed s/@plt//");
    assert_share(folded,
                 ";main;@main;keeps_failing;fails(;@kind: odd(;@odd(;@text: odd)?)?|"
                 ";@kind: even(;@even(;@text: even)?)?)?(;jumps(;@jumps)?)?(;[^@]*)?$",
                 1, 1);
    assert_matches(folded, ";@text: ");

    // Deeper than the copy: whole where it is joined, and else cut, but never with a level missing.
    shell_ok("sps record -q -- ./app deep");
    assert_share(
        shell_ok("sps report --folded | grep ';burn'"),
        "(;main;@main(;descends;@deep){101}|;\\[truncated\\](;descends)?(;descends;@deep)+)"
        ";burn",
        1, 1);

    shell_drop_privileges();
    shell_ok("rm sps.data*");
    await_samples(job_start("exec sps record --wall -- ./app sleep"), "--wall",
                  "blocked: .*nanosleep", 1);
    assert_share(shell_ok("sps report --folded --wall | grep 'blocked: .*nanosleep'"),
                 ";main;@main;sleeps;@sleeps: well;", 1, 1);
}

TEST(each_view_has_the_labels)
{
    shell_ok("gcc -O2 -g -DBY_FAULTS $SRC/labelled.c -o app && " RECORD_FAULTS " ./app deep");
    const char *const views[] = {
        "report --flat --min 0",
        "report --tree --collapse-recursion",
        "report --callers",
        "report --folded --no-inline",
        "export -f firefox -o -",
        "export -f speedscope -o -",
        "export -f trace-json -o -",
        "export -f svg -o -",
        "export -f pprof -o - | zcat",
    };
    for (size_t i = 0; i < ARRAY_SIZE(views); i++)
        shell_ok("sps %s | grep -ac @deep", views[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(labels_stand_at_their_depth_whatever_compiled_them),
        SCRATCH_TEST(labels_that_were_entered_before_sps_came_are_found_by_each_source),
        SCRATCH_TEST(stacks_can_be_only_labels_or_only_the_leaf),
        SCRATCH_TEST(half_written_deep_and_blocked_labels_are_right),
        SCRATCH_TEST(each_view_has_the_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
