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

static struct kallsyms *open_without_cache(const char *path)
{
    setenv("XDG_CACHE_HOME", "/nonexistent", true);
    return kallsyms_create(path);
}

static struct kallsyms *open_listing(const char *text)
{
    write_text("kallsyms", text);
    return open_without_cache("kallsyms");
}

static const char *name_with_cache(uint64_t avma)
{
    setenv("XDG_CACHE_HOME", scratch_path(), true);
    SCOPED(kallsyms_guard) struct kallsyms *kallsyms = kallsyms_create("kallsyms");
    return textf("%s", kallsyms_lookup(kallsyms, avma) ?: "(none)");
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
        SCOPED(kallsyms_guard) struct kallsyms *fresh = open_without_cache("kallsyms");
        assert_string_equal(kallsyms_lookup(fresh, cases[i].avma) ?: "(none)", cases[i].name);
        assert_string_equal(kallsyms_lookup(used, cases[i].avma) ?: "(none)", cases[i].name);
        assert_string_equal(name_with_cache(cases[i].avma), cases[i].name);
    }
    assert_null(kallsyms_take_problem(used));
}

static const char other_listing[] = "ffffffff81000100 T listed_anew\n"
                                    "ffffffffc0002000 t xfs_write\t[xfs]\n";

TEST(the_cache_has_the_symbols_of_the_kernel_but_not_of_its_modules)
{
    write_text("kallsyms", listing);
    assert_string_equal(name_with_cache(TEXT), "_stext");
    assert_string_equal(name_with_cache(MODULES + 0x2000), "ext4_write");
    write_text("kallsyms", other_listing);
    assert_string_equal(name_with_cache(TEXT + 0x200), "read_zero");
    assert_string_equal(name_with_cache(MODULES + 0x2000), "xfs_write");
}

TEST(one_lookup_puts_all_of_the_kernels_code_into_the_cache)
{
    write_text("kallsyms", listing);
    assert_string_equal(name_with_cache(TEXT), "_stext");
    write_text("kallsyms", other_listing);
    assert_string_equal(name_with_cache(TEXT + 0x310), "arch_hook");
}

TEST(a_damaged_cache_is_not_believed)
{
    write_text("kallsyms", listing);
    assert_string_equal(name_with_cache(TEXT + 0x300), "arch_hook");
    struct span cache = read_bytes("sps/kernel-symbols");
    write_text("kallsyms", other_listing);
    for (size_t i = 0; i < cache.size; i++) {
        write_bytes("sps/kernel-symbols", (struct span){ cache.data, i });
        assert_string_equal(name_with_cache(TEXT + 0x100), "listed_anew");
        ((uint8_t *)cache.data)[i] ^= 0x80;
        write_bytes("sps/kernel-symbols", cache);
        ((uint8_t *)cache.data)[i] ^= 0x80;
        assert_string_equal(name_with_cache(TEXT + 0x100), "listed_anew");
    }
}

TEST(modules_may_lie_below_the_kernel)
{
    write_text("kallsyms", textf("%sffffffff80000000 t low\t[low]\n", listing));
    assert_string_equal(name_with_cache(TEXT + 0x100), "vfs_read");
    assert_string_equal(name_with_cache(0xffffffff80000010), "low");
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
    SCOPED(kallsyms_guard) struct kallsyms *kallsyms = open_without_cache("missing");
    assert_problem(kallsyms, "cannot read missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_address_has_the_same_name_however_much_was_read_before),
        SCRATCH_TEST(the_cache_has_the_symbols_of_the_kernel_but_not_of_its_modules),
        SCRATCH_TEST(one_lookup_puts_all_of_the_kernels_code_into_the_cache),
        SCRATCH_TEST(a_damaged_cache_is_not_believed),
        SCRATCH_TEST(modules_may_lie_below_the_kernel),
        SCRATCH_TEST(damaged_lines_are_passed_over),
        SCRATCH_TEST(hidden_addresses_are_named_as_the_cause),
        SCRATCH_TEST(a_missing_file_is_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
