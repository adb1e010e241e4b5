// aarch64.sps is a real recording on AArch64, as version1.sps is on x86-64. Both read on either.
#include "tests/support/outputs.h"

#define SAMPLE "'" SOURCE_DIR "/tests/profile/aarch64.sps'"

TEST(its_stacks_lines_and_addresses_read_anywhere)
{
    assert_string_equal(
        shell_ok("sps report --folded " SAMPLE),
        "app;_start;__libc_start_main;__libc_start_call_main;main;outer;inner;burn;spin 40\n");
    assert_int_equal(json_number(info_json(SAMPLE), "stacks.complete"), 40);
    assert_matches(shell_ok("sps report --annotate burn " SAMPLE), "30.0% +784 +# burn.h:13");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(its_stacks_lines_and_addresses_read_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
