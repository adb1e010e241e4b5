#include "symbols/kallsyms.h"
#include "tests/support/scratch.h"

#define TEXT 0xffffffff81000000
#define MODULES 0xffffffffc0000000

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
                              "ffffffff81000000 T _stext\n"
                              "ffffffff810000f0 T __pfx_vfs_read\n"
                              "ffffffff81000100 T vfs_read\n"
                              "ffffffff81000200 t read_zero.isra.0\n"
                              "ffffffff81000300 W arch_hook\n"
                              "ffffffff81000400 D jiffies\n"
                              "ffffffffc0002000 t ext4_write\t[ext4]\n"
                              "ffffffffc0003000 t ext4_sync\t[ext4]\n"
                              "ffffffffc0001000 t bpf_prog_1\t[bpf]\n";

static struct kallsyms *open_listing(const char *text)
{
    write_text("kallsyms", text);
    return kallsyms_create("kallsyms");
}

static void assert_problem(struct kallsyms *kallsyms, const char *pattern)
{
    assert_null(kallsyms_lookup(kallsyms, TEXT));
    SCOPED(error_guard) struct error *problem = kallsyms_take_problem(kallsyms);
    assert_non_null(problem);
    assert_matches(problem->message, pattern);
    assert_null(kallsyms_take_problem(kallsyms));
}

TEST(an_address_has_the_same_name_however_much_was_read_before)
{
    static const struct {
        uint64_t avma;
        const char *name;
    } cases[] = {
        { MODULES + 0x1010, "bpf_prog_1" }, { MODULES + 0x2fff, "ext4_write" },
        { MODULES + 0x100000, "(none)" },   { TEXT - 1, "(none)" },
        { TEXT + 0xff, "_stext" },          { TEXT + 0x100, "vfs_read" },
        { TEXT + 0x1ff, "vfs_read" },       { TEXT + 0x200, "read_zero" },
        { TEXT + 0x310, "arch_hook" },      { TEXT + 0x400, "(none)" },
    };
    SCOPED(kallsyms_guard) struct kallsyms *used = open_listing(listing);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(kallsyms_guard) struct kallsyms *fresh = kallsyms_create("kallsyms");
        assert_string_equal(kallsyms_lookup(fresh, cases[i].avma) ?: "(none)", cases[i].name);
        assert_string_equal(kallsyms_lookup(used, cases[i].avma) ?: "(none)", cases[i].name);
    }
    assert_null(kallsyms_take_problem(used));
}

TEST(damaged_lines_are_passed_over)
{
    SCOPED(kallsyms_guard)
    struct kallsyms *kallsyms =
        open_listing("\nnonsense\nffffffff81000000\nffffffff81000010 T\nffffffff81000020 T last");
    assert_null(kallsyms_lookup(kallsyms, TEXT + 0x10));
    assert_string_equal(kallsyms_lookup(kallsyms, TEXT + 0x20), "last");
}

TEST(hidden_addresses_are_named_as_the_cause)
{
    SCOPED(kallsyms_guard)
    struct kallsyms *kallsyms =
        open_listing("0000000000000000 T _stext\n0000000000000000 T vfs_read\n");
    assert_problem(kallsyms, "hides its addresses");
}

TEST(a_missing_file_is_named_as_the_cause)
{
    SCOPED(kallsyms_guard) struct kallsyms *kallsyms = kallsyms_create("missing");
    assert_problem(kallsyms, "cannot read missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_address_has_the_same_name_however_much_was_read_before),
        SCRATCH_TEST(damaged_lines_are_passed_over),
        SCRATCH_TEST(hidden_addresses_are_named_as_the_cause),
        SCRATCH_TEST(a_missing_file_is_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
