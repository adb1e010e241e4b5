// --mine on real programs, whose samples are their page faults.
#include "tests/support/outputs.h"

static void assert_leads_to(const char *function, const char *foreign)
{
    const char *tree = shell_ok("sps report --tree --mine");
    assert_no_match(tree, "^(.*\n){41}");
    assert_no_match(strstr(tree, "Function"), foreign);
    // The first path, each row of which is the callee of the one above, ends there.
    assert_matches(
        tree, textf("what it calls\n.*\n?(.*[^|] [`|]-.*\n)* .* +[5-9][0-9]\\.[0-9]%%  [ `|-]*%s$",
                    function));
    assert_int_equal(folded_count(folded_report("--mine"), ""),
                     folded_count(folded_report(""), ""));
}

TEST(sees_through_the_standard_library_of_cxx)
{
    shell_ok("g++ -O2 -g $SRC/containers.cc -o app && sps record -e page-faults -c 20 -- ./app");
    assert_leads_to("index_words", "std::|malloc|_start");
    assert_matches(shell_ok("sps report --lines --mine -n 1"), "index_words .*containers.cc:12$");
    assert_matches(shell_ok("sps report --annotate index_words --mine"),
                   "^ +[5-9][0-9].[0-9]% +[5-9][0-9].[0-9]% +12 .*assign");
}

TEST(long_build_with_rayon)
{
    write_text("Cargo.toml", "[package]\nname = 'parallel'\nversion = '0.1.0'\nedition = '2021'\n"
                             "[dependencies]\nrayon = '1'\n");
    shell_ok("mkdir src .cargo && cp $SRC/parallel.rs src/main.rs");
    write_text(".cargo/config.toml", "[source.crates-io]\nreplace-with = 'debian'\n"
                                     "[source.debian]\ndirectory = '/usr/share/cargo/registry'\n");
    shell_ok("cargo build --offline --quiet --target-dir target");
    shell_ok("objcopy --strip-debug target/debug/parallel bare");
    static const char *const programs[] = { "target/debug/parallel", "./bare" };
    for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
        shell_ok("RAYON_NUM_THREADS=4 sps record -e page-faults -c 50 -- %s", programs[i]);
        assert_leads_to("parallel::fill", "rayon|core::|std::");
        assert_matches(shell_ok("sps report --tree | head -12"),
                       "Heaviest path of the program's own code\n.*parallel::fill$");
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("long_*");
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(sees_through_the_standard_library_of_cxx),
        SCRATCH_TEST(long_build_with_rayon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
