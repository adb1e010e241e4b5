// The distribution's own programs, stripped and without frame pointers, as an ordinary user.
#include "tests/support/outputs.h"

static const char *record(const char *input, int hz, const char *command,
                          double least_reaching_root)
{
    shell_ok("cp $SRC/%s .", input);
    shell_drop_privileges();
    const struct job *recording = shell("sps record -F %d -- %s", hz, command);
    assert_status(recording, 0);
    yajl_val info = info_json("");
    // Whether a ring overflows is up to the scheduler: `./dev bench` checks that none does.
    assert_true(json_number(info, "samples") + json_number(info, "lost_samples") >= 100);
    assert_likely_kinds(info, "complete+joined", least_reaching_root);

    // The stacks that claim a root do have one: the program's, or the loader's before it starts.
    // Under ptrace, time in the kernel has no stack at all.
    bool is_ptrace = !strcmp(json_string(info, "source"), "ptrace");
    const char *folded = folded_report(is_ptrace ? "--ignore '^\\[kernel]$'" : "");
    assert_likely_share(folded,
                        "^[^;]*;([^;]*;(__libc_start_main|_dl_start|_dl_init)|_start;|ld-linux)",
                        least_reaching_root, 1);
    return folded;
}

TEST(sqlite3)
{
    // Under emulation, a quarter of the rows gives enough samples, under ptrace too.
    const char *command = ON_X86("sqlite3 :memory: '.read queries.sql'")
        ON_AARCH64("sqlite3 :memory: \"$(sed '1d; s/200000/50000/' queries.sql)\"");
    const char *folded = record("queries.sql", 2999, command, 0.9995);
    assert_likely_share(folded, ";sqlite3_step;(.*;)?sqlite3VdbeExec", 0.95, 1);
}

TEST(python3)
{
    record("words.py", 2999, "/usr/bin/python3 words.py", 0.9995);
    assert_likely_share(folded_report("--runtime-frames"),
                        ";Py_BytesMain;.*;_PyEval_EvalFrameDefault", 0.9, 1);
}

TEST(clang)
{
    const char *folded = record("regex.cc", 997, "clang++ -O2 -c regex.cc", 0.99);
    assert_likely_share(folded, "cc1_main.*;clang::ParseAST", 0.9, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(sqlite3),
        SCRATCH_TEST(python3),
        SCRATCH_TEST(clang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
