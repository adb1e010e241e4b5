// Profiles for clang and BOLT, as those tools read them.
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

#define FLAGS "-O2 -gline-tables-only -fdebug-info-for-profiling -Wl,--emit-relocs"

static void record(const char *flags)
{
    shell_ok("clang-19 %s $SRC/branches.c -o app && " RECORD_FAULTS " -- ./app", flags);
}

static void assert_refused(const char *options, const char *why)
{
    const struct job *job = shell("sps export %s -o out", options);
    assert_status(job, 1);
    assert_matches(job->err, why);
    assert_false(exists("out"));
}

TEST(counts_go_by_line_offset_and_nest_as_the_calls_were_inlined)
{
    record(FLAGS);
    assert_matches(shell("sps export -o app.sampleprof")->err, "only 8 samples");
    const char *text = read_text("app.sampleprof");
    // A sample counts 256.
    assert_matches(text, "^target:15[2-5][0-9]:0$");
    assert_matches(text, "^ 2: inner:15[2-5][0-9]\n  2: make_samples:15[2-5][0-9]$");
    assert_matches(text, "^ 4: 0$");
    assert_matches(text, "^main:5[01][0-9]:0$");
    assert_matches(text, "^ 3\\.[1-9]: make_samples:5[01][0-9]$");
}

TEST(clang_applies_the_profile)
{
    record(FLAGS);
    shell_ok(
        "sps export --format llvm-sample -o text && llvm-profdata-19 merge --sample text -o bin");
    const struct job *job = shell("clang-19 " FLAGS " -fprofile-sample-use=bin -c $SRC/branches.c "
                                  "-Rpass-analysis=sample-profile");
    assert_status(job, 0);
    assert_matches(job->err, "Applied [1-9][0-9]* samples from profile");
}

TEST(so_does_rustc)
{
    const char *rustc = "RUSTC_BOOTSTRAP=1 rustc -O -C debuginfo=1 -Z debug-info-for-profiling "
                        "$SRC/steps.rs";
    shell_ok("%s && sps record -- ./steps && sps export -o text.sampleprof", rustc);
    shell_ok("%s -Z profile-sample-use=text.sampleprof --emit llvm-ir", rustc);
    assert_matches(shell_ok("grep function_entry_count steps.ll"), "i64 [1-9][0-9]+");
}

TEST(bolt_finds_global_and_local_functions)
{
    record(FLAGS);
    shell_ok("sps export -o app.fdata");
    assert_matches(read_text("app.fdata"), "^1 target/1 [0-9a-f]+ 6$");
    assert_matches(read_text("app.fdata"), "^1 main [0-9a-f]+ 2$");
    assert_matches(shell_ok("llvm-bolt-19 app -data app.fdata -o fast && ./fast"),
                   " 2 out of [0-9]+ functions");
}

TEST(a_changed_binary_is_refused_and_a_copy_will_do)
{
    record(FLAGS);
    shell_ok("mv app kept && clang-19 -O1 -g $SRC/branches.c -o app");
    assert_refused("-f bolt", "app has changed since the recording");
    assert_refused("-f llvm-sample", "app has changed since the recording");
    assert_refused("-f bolt --binary /bin/true", "no samples of /bin/true");
    assert_matches(shell_ok("sps export -f llvm-sample --binary kept -o -"), "^target:");
    assert_status(shell("sps export --binary kept -o x.svg"), 2);
}

TEST(what_a_binary_lacks_is_named)
{
    record("-O2");
    assert_refused("-f llvm-sample", "lacks line tables.*\n.*-fdebug-info-for-profiling");
    assert_matches(shell("sps export -f bolt -o -")->err, "--emit-relocs");
    record("-O2 -gline-tables-only");
    assert_refused("-f llvm-sample", "lacks line tables");
    record("-O2 -s");
    assert_refused("-f bolt", "is stripped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(counts_go_by_line_offset_and_nest_as_the_calls_were_inlined),
        SCRATCH_TEST(clang_applies_the_profile),
        SCRATCH_TEST(so_does_rustc),
        SCRATCH_TEST(bolt_finds_global_and_local_functions),
        SCRATCH_TEST(a_changed_binary_is_refused_and_a_copy_will_do),
        SCRATCH_TEST(what_a_binary_lacks_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
