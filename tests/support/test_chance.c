#include "tests/support/chance.h"
#include "tests/test.h"

static void assert_range(struct count_range range, uint64_t least, uint64_t most)
{
    assert_int_equal(range.least, least);
    assert_int_equal(range.most, most);
}

// The expected ends are from sums of exact fractions.
TEST(ranges_end_where_the_tails_are_unlikely)
{
    assert_range(likely_hits(1000, 0.5, 0.5), 422, 578);
    assert_range(likely_hits(300, 0.25, 0.99), 40, 300);
    assert_range(likely_count(100, 100), 55, 153);
}

TEST(what_is_certain_gets_no_room)
{
    assert_range(likely_hits(50, 1, 1), 50, 50);
    assert_range(likely_hits(50, 0, 0), 0, 0);
    assert_range(likely_hits(0, 0.5, 0.5), 0, 0);
    assert_range(likely_count(0, 0), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_end_where_the_tails_are_unlikely),
        cmocka_unit_test(what_is_certain_gets_no_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
