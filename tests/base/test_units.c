#include "base/clock.h"
#include "base/units.h"
#include "tests/test.h"

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
    uint64_t value = 0;
    if (!parse(text, &value))
        fail_msg("refused '%s'", text);
    return value;
}

TEST(reads_durations)
{
    assert_int_equal(parsed(parse_duration, "500ms"), 500 * NS_PER_MS);
    assert_int_equal(parsed(parse_duration, "2"), 2 * NS_PER_SECOND);
    assert_int_equal(parsed(parse_duration, "1.5m"), 90 * NS_PER_SECOND);
    assert_int_equal(parsed(parse_duration, " .3 S\r\n"), 300 * NS_PER_MS);
    assert_int_equal(parsed(parse_duration, "7us"), 7000);
}

TEST(reads_sizes_in_either_case)
{
    assert_int_equal(parsed(parse_size, "64K"), 65536);
    assert_int_equal(parsed(parse_size, "8m"), 8 * MIB);
    assert_int_equal(parsed(parse_size, "1.5KiB"), 1536);
    assert_int_equal(parsed(parse_size, "4096"), 4096);
}

TEST(refuses_what_is_no_amount)
{
    static const char *const texts[] = {
        "",     " ",   "-1",  "+1",    "s", "1x",  "1e3",
        "0x10", "inf", "nan", "1.2.3", ".", "1 2", "99999999999999999999999",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        uint64_t value;
        double share;
        assert_false(parse_duration(texts[i], &value));
        assert_false(parse_size(texts[i], &value));
        assert_false(parse_count(texts[i], &value));
        assert_false(parse_percent(texts[i], &share));
    }
}

TEST(reads_percentages)
{
    double share;
    assert_true(parse_percent("2.5%", &share));
    assert_float_equal(share, 0.025, 1e-9);
    assert_true(parse_percent("100", &share));
    assert_false(parse_percent("100.1", &share));
}

TEST(writes_three_digits)
{
    assert_string_equal(format_duration(0).text, "0 s");
    assert_string_equal(format_duration(412000).text, "412 us");
    assert_string_equal(format_duration(999999999).text, "1.00 s");
    assert_string_equal(format_duration(12345 * NS_PER_MS).text, "12.3 s");
    assert_string_equal(format_size(65536).text, "64.0 KiB");
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(rounds_no_share_to_none_or_all)
{
    assert_string_equal(format_percent(0, 0).text, "0.0%");
    assert_string_equal(format_percent(1, 100000).text, "<0.1%");
    assert_string_equal(format_percent(99999, 100000).text, "99.9%");
    assert_string_equal(format_percent(7, 7).text, "100.0%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_durations),
        cmocka_unit_test(reads_sizes_in_either_case),
        cmocka_unit_test(refuses_what_is_no_amount),
        cmocka_unit_test(reads_percentages),
        cmocka_unit_test(writes_three_digits),
        cmocka_unit_test(rounds_no_share_to_none_or_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
