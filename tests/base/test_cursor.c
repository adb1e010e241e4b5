#include "tests/test.h"

#include "base/cursor.h"
#include "base/vector.h"

#define CURSOR(text) cursor_over((struct span){ (const uint8_t *)(text), sizeof(text) - 1 })

TEST(failure_is_sticky)
{
    struct cursor cursor = CURSOR("\x01\x02\x03");
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_false(cursor.failed);
    assert_int_equal(cursor_u16(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_true(cursor_split(&cursor, 0).failed);
}

TEST(a_child_cannot_see_past_its_bytes)
{
    struct cursor parent = CURSOR("ab\0");
    struct cursor child = cursor_split(&parent, 2);
    assert_string_equal(cursor_string(&child), "");
    assert_true(child.failed);
    assert_false(parent.failed);
}

TEST(signed_numbers_are_extended)
{
    struct cursor cursor = CURSOR("\x7e\xff\x00\x80\x7f\xfe\xff");
    assert_int_equal(cursor_sleb(&cursor), -2);
    assert_int_equal(cursor_sleb(&cursor), 127);
    assert_int_equal(cursor_sleb(&cursor), -128);
    assert_int_equal(cursor_int(&cursor, 2), -2);
}

TEST(uleb_round_trips_at_every_width)
{
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    for (int shift = 0; shift < 64; shift++)
        byte_vector_push_uleb(&bytes, UINT64_MAX >> shift);
    struct cursor cursor = cursor_over((struct span){ bytes.items, bytes.count });
    for (int shift = 0; shift < 64; shift++)
        assert_int_equal(cursor_uleb(&cursor), UINT64_MAX >> shift);
    assert_int_equal(cursor_left(&cursor), 0);
    assert_false(cursor.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failure_is_sticky),
        cmocka_unit_test(a_child_cannot_see_past_its_bytes),
        cmocka_unit_test(signed_numbers_are_extended),
        cmocka_unit_test(uleb_round_trips_at_every_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
