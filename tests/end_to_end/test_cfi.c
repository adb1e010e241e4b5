// sps cfi
#include "tests/support/outputs.h"

#define ADDRESS_OF(name) "$(nm app | awk '$3 == \"" name "\" { print $1 }')"

#ifdef __aarch64__
TEST(a_rule_is_shown_with_the_registers_names)
{
    shell_ok("gcc -O0 -mbranch-protection=standard $SRC/chain.c -o app");
    assert_matches(shell_ok("sps cfi app " ADDRESS_OF("outer")), "cfa=sp\\+0$");
    assert_matches(shell_ok("sps cfi app $(printf 0X%%X $((0x" ADDRESS_OF("outer") " + 8)))"),
                   "cfa=sp\\+16  x29=\\[cfa-16\\]  x30=\\[cfa-8\\]  \\(signed\\)");
}
#else
TEST(a_rule_is_shown_with_the_registers_names)
{
    shell_ok("gcc -O0 -fcf-protection=none $SRC/chain.c -o app");
    assert_matches(shell_ok("sps cfi app " ADDRESS_OF("outer")), "cfa=rsp\\+8  rip=\\[cfa-8\\]");
    assert_matches(shell_ok("sps cfi app $(printf 0X%%X $((0x" ADDRESS_OF("outer") " + 4)))"),
                   "cfa=rbp\\+16  rbp=\\[cfa-16\\]");
    assert_matches(shell_ok("sps cfi app " ADDRESS_OF("_start")), "rip=undefined");

    shell_ok("gcc -m32 -O0 $SRC/chain.c -o app");
    assert_matches(shell_ok("sps cfi app " ADDRESS_OF("outer")), "cfa=esp\\+4  eip=\\[cfa-4\\]");
}
#endif

TEST(the_statistics_agree_with_binutils)
{
    shell_ok("gcc -O2 -static $SRC/chain.c -o app");
    yajl_val stats = json_parse(shell_ok("sps cfi app --stats --json"));
    assert_int_equal(json_number(stats, "fdes"),
                     strtol(shell_ok("readelf -wf app | grep -c ' FDE '"), NULL, 10));
    assert_int_equal(
        json_number(stats, "section_bytes"),
        strtol(shell_ok("size -A app | awk '$1 == \".eh_frame\" { print $2 }'"), NULL, 10));
    const int rows_a_rule = ON_X86(10) ON_AARCH64(5); // the latter saves twice as many registers
    assert_true(json_number(stats, "rows") > rows_a_rule * json_number(stats, "rules"));
    assert_true(json_number(stats, "memory_bytes") > 2 * json_number(stats, "rows"));
}

TEST(bad_input_gets_its_cause)
{
    shell_ok("gcc -O2 $SRC/chain.c -o app && objcopy -R .eh_frame -R .eh_frame_hdr app bare");
    shell_ok("head -c 100 app >stub && head -c 3000 app >cut");
    const struct {
        const char *arguments;
        int status;
        const char *cause;
    } cases[] = {
        { "", 2, "name one file" },
        { "app main", 2, "not an address" },
        { "app 0x10 --stats", 2, "no address" },
        { "app 0x10", 1, "no unwind rule for 0x10" },
        { "missing", 1, "No such file" },
        { "$SRC/chain.c", 1, "not an ELF file" },
        { "bare --stats", 1, "neither .eh_frame nor .debug_frame" },
        { "stub", 1, "cut short" },
        { "cut 0x10", 1, "cut short" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = shell("sps cfi %s", cases[i].arguments);
        assert_status(job, cases[i].status);
        assert_matches(job->err, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_rule_is_shown_with_the_registers_names),
        SCRATCH_TEST(the_statistics_agree_with_binutils),
        SCRATCH_TEST(bad_input_gets_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
