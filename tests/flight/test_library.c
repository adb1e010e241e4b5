// libsps as its users get it: the header, the libraries, the pkg-config file and the examples.
#include "base/units.h"
#include "source/system/procfs.h"
#include "tests/flight/helpers.h"

#define STRICT "-O2 -g -Wall -Wextra -Wpedantic -Wshadow -Wvla -Werror"
#define PKG_CONFIG "pkg-config --define-variable=prefix=\"$PWD/prefix\""

static const char *const compilers[] = {
    "gcc -std=c11",
    "clang -std=c11",
    "g++ -x c++ -std=c++11",
    "clang++ -x c++ -std=c++20",
};

/** Puts the files where the pkg-config file says that they are. */
static void install(void)
{
    setenv("PKG_CONFIG_PATH", scratch_path(), 1);
    shell_ok("cp '" BUILD_DIR "/meson-private/sps.pc' '" SOURCE_DIR "'/examples/*.c . && "
             "install -Dt \"$(" PKG_CONFIG " --variable includedir sps)\" '" SOURCE_DIR
             "/libsps/sps.h'");
    const char *libdir = shell_ok(PKG_CONFIG " --variable libdir sps | tr -d '\\n'");
    shell_ok("install -Dt '%s' '" BUILD_DIR "'/libsps/libsps.a '" BUILD_DIR "'/libsps/libsps.so "
             "'" BUILD_DIR "'/libsps/libsps.so.0",
             libdir);
    setenv("LD_LIBRARY_PATH", libdir, 1);
}

TEST(the_libraries_need_libc_alone_and_define_only_their_own_names)
{
    const char *dynamic = shell_ok("readelf -d '" BUILD_DIR "/libsps/libsps.so'");
    assert_matches(dynamic, "SONAME.*\\[libsps\\.so\\.0\\]");
    assert_no_match(dynamic, "NEEDED.*\\[([^l]|l[^id]|lib[^cp]|libc[^.])");
    const char *const listings[] = { "-D libsps.so", "-g libsps.a" };
    for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
        const char *names = shell_ok(
            "cd '" BUILD_DIR "/libsps' && nm --defined-only %s | cut -sd' ' -f3", listings[i]);
        assert_matches(names, "^sps_sample_until$");
        assert_no_match(names, "^([^s]|s[^p]|sp[^s]|sps[^_])");
    }
}

TEST(a_program_that_is_not_profiled_gets_no_thread_process_or_handler)
{
    copy_programs();
    const struct job *program = job_start("exec ./marking idle");
    wait_until(*job_output(program));
    SCOPED(free_guard) char *status = procfs_text(program->pid, "status");
    assert_matches(status, "^Threads:\t1$");
    assert_matches(status, "^SigCgt:\t0+$");
    assert_matches(status, "^SigBlk:\t0+$");
    assert_status(shell("pgrep -P %d", program->pid), 1);
    assert_int_equal(helper_of(program->pid), 0);
}

TEST(the_examples_build_through_pkg_config_with_each_compiler)
{
    install();
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        shell_ok("%s " STRICT " event_loop.c $(" PKG_CONFIG " --cflags --libs sps) -o event_loop",
                 compilers[i]);
        shell_ok("%s " STRICT " interpreter.c $(" PKG_CONFIG " --cflags sps) -o interpreter",
                 compilers[i]);
        assert_string_equal(shell_ok("sps record -q --stacks labels -- ./interpreter"),
                            "9232040\n");
        assert_likely_share(folded_report("--collapse-recursion"),
                            "^interpreter;script: start;script: (fib|layers;script: tower)", 0.95,
                            1);
    }
}

TEST(the_marker_filter_finds_the_one_slow_request)
{
    install();
    shell_ok("gcc -O2 -g -static event_loop.c $(" PKG_CONFIG
             " --static --cflags --libs sps) -o app");
    shell_ok("sps record -q -- ./app");
    assert_matches(shell_ok("sps report --markers"), "^ +600 .* request *$");
    assert_likely_share(folded_report(""), ";evict", 0, 0.45);

    // On a loaded machine any request may take 50 ms, so the limit follows from the slow one.
    uint64_t slow_ns;
    assert_true(parse_duration(shell_ok("sps report --markers --min 0 | "
                                        "awk '$NF == \"/page/400\" { printf \"%%s\", $5 $6 }'"),
                               &slow_ns));
    assert_likely_share(
        folded_report(textf("--marker request --longer-than %.0fus", slow_ns * 0.9 / 1e3)),
        ";handle;remember;cache;evict", 0.99, 1);
}

TEST(disabling_it_leaves_nothing_and_no_warning)
{
    install();
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        shell_ok("%s " STRICT " -DSPS_DISABLE -g0 event_loop.c $(" PKG_CONFIG
                 " --cflags sps) -o app",
                 compilers[i]);
        assert_no_match(shell_ok("readelf -SsW app"), "sps");
        assert_status(shell("grep -q 'cache full' app"), 1);
    }
    shell_ok("gcc -Wall -Wextra -Werror -DSPS_DISABLE -pthread $SRC/own_profile.c -o app");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_libraries_need_libc_alone_and_define_only_their_own_names),
        SCRATCH_TEST(a_program_that_is_not_profiled_gets_no_thread_process_or_handler),
        SCRATCH_TEST(the_examples_build_through_pkg_config_with_each_compiler),
        SCRATCH_TEST(the_marker_filter_finds_the_one_slow_request),
        SCRATCH_TEST(disabling_it_leaves_nothing_and_no_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
